// SPDX-License-Identifier: Apache-2.0

package fpgalease.yarn;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.server.api.records.NodeHealthStatus;
import org.apache.hadoop.yarn.server.nodemanager.Context;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.container.Container;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.container.ContainerState;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps what YARN believes and what the node has in step: reports a shortage of boards as ill
 * health once no container runs, and releases leases whose containers YARN has finished with or
 * never recovered.
 */
final class NodeWatch {
  private static final Logger LOG = LoggerFactory.getLogger(NodeWatch.class);
  private static final String INTERVAL_KEY = "yarn.nodemanager.fpgalease.check-interval-ms";
  private static final long DEFAULT_INTERVAL_MS = 10_000;
  private static final String NO_CONTAINER = "yarn-health-check";
  private static final long STARTUP_POLL_MS = 100;
  // Ill health keeps all work from the node, so one hiccup is not enough.
  private static final int FAILURES_TO_REPORT = 3;

  private final Context context;
  private final Command command;
  private final BoardResources resources;
  private final Consumer<String> release;
  private final long intervalMs;
  private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor(job -> {
    Thread thread = new Thread(job, "fpgalease watch");
    thread.setDaemon(true);
    return thread;
  });
  private int failures;
  private Optional<String> lastProblem = Optional.empty();

  NodeWatch(Context context, Command command, BoardResources resources, Consumer<String> release)
      throws IOException {
    this.context = context;
    this.command = command;
    this.resources = resources;
    this.release = release;
    intervalMs = context.getConf().getLong(INTERVAL_KEY, DEFAULT_INTERVAL_MS);
    if (intervalMs <= 0) {
      throw new IOException(INTERVAL_KEY + " must be a positive number of milliseconds");
    }
  }

  /** The first check waits for the node's id: by then its containers have been recovered. */
  void start() {
    if (context.getNodeId() == null) {
      timer.schedule(this::start, STARTUP_POLL_MS, TimeUnit.MILLISECONDS);
    } else {
      timer.scheduleWithFixedDelay(this::check, 0, intervalMs, TimeUnit.MILLISECONDS);
    }
  }

  void stop() {
    timer.shutdownNow();
  }

  private void check() {
    try {
      // Anyone may read the status. This does nothing, but needs all that a container's call does.
      command.run(LOG::info, "post-complete", "--container", NO_CONTAINER);
      JsonNode status = command.run(LOG::info, "status");
      failures = 0;
      report(resources.shortage(status));
      for (JsonNode lease : status.path("leases")) {
        String container = lease.path("container").asText();
        if (isAbandoned(container)) {
          LOG.info("{}: releasing a lease that has outlived its container", container);
          release.accept(container);
        }
      }
    } catch (IOException e) {
      LOG.warn("Cannot check the FPGA boards: {}", e.getMessage());
      if (++failures >= FAILURES_TO_REPORT) {
        report(Optional.of("cannot lease boards: " + e.getMessage()));
      }
    } catch (RuntimeException e) {
      // The timer would otherwise drop this task for good, without a word.
      LOG.error("The check of the FPGA boards failed", e);
    }
  }

  private boolean isAbandoned(String name) {
    if (!name.matches("container_(e\\d{1,18}_)?\\d{1,18}_\\d{1,9}_\\d{1,9}_\\d{1,18}")) {
      return false;
    }
    return isOver(context.getContainers().get(ContainerId.fromString(name)));
  }

  private static boolean isOver(Container container) {
    return container == null || container.getContainerState() == ContainerState.DONE;
  }

  /**
   * YARN kills every container of an unhealthy node, so the report waits until there is none.
   *
   * <p>A NodeManager holds one reported exception, which others use too. So ours is set only on a
   * healthy node, and replaced or cleared only while the node's report shows it.
   */
  private void report(Optional<String> problem) {
    NodeHealthStatus health = context.getNodeHealthStatus();
    String shown = String.valueOf(health.getHealthReport());
    boolean ours = shown.startsWith(Leases.PREFIX);
    boolean changed = !problem.equals(lastProblem);
    lastProblem = problem;
    if (problem.isPresent()) {
      String message = Leases.PREFIX + problem.get();
      boolean idle = context.getContainers().values().stream().allMatch(NodeWatch::isOver);
      if (ours ? !shown.startsWith(message) : idle && health.getIsNodeHealthy()) {
        LOG.error("Reporting this node as unhealthy: {}", message);
        context.getNodeStatusUpdater().reportException(new IOException(message));
      } else if (changed) {
        LOG.warn("This node will report itself unhealthy once no container runs: {}", message);
      }
    } else if (ours) {
      LOG.info("The node has the FPGA boards that it advertises again");
      context.getNodeStatusUpdater().reportException(null);
    }
  }
}
