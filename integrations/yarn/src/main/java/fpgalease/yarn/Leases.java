// SPDX-License-Identifier: Apache-2.0

package fpgalease.yarn;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.File;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.server.nodemanager.ContainerExecutor;
import org.apache.hadoop.yarn.server.nodemanager.Context;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.container.Container;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.container.ContainerDiagnosticsUpdateEvent;
import org.apache.hadoop.yarn.server.nodemanager.executor.ContainerLivenessContext;
import org.apache.hadoop.yarn.server.nodemanager.executor.ContainerSignalContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The life of containers' leases, the same under both executors. */
final class Leases {
  /** Starts every message of ours that YARN shows among its own. */
  static final String PREFIX = "fpgalease: ";

  private static final Logger LOG = LoggerFactory.getLogger(Leases.class);
  private static final String WAIT_KEY = "yarn.nodemanager.fpgalease.wait-seconds";
  private static final long DEFAULT_WAIT_S = 300;
  private static final int SOFTWARE_ERROR = 70;

  private final ContainerExecutor executor;
  private final Command command;
  private final JobImage image;
  private final BoardResources resources;
  private final NodeWatch watch;
  private final long waitSeconds;
  private final boolean cgroupV2;

  /** Waits until a container that outlived the last NodeManager ends, and gives its exit code. */
  interface Reacquisition {
    int await() throws IOException, InterruptedException;
  }

  Leases(ContainerExecutor executor, Context context) throws IOException {
    Configuration conf = executor.getConf();
    if (context.getResourcePluginManager() != null
        && context.getResourcePluginManager().getNameToPlugins().containsKey("yarn.io/fpga")) {
      throw new IOException("YARN's own FPGA plugin would hand out the same boards as fpgalease; "
          + "take yarn.io/fpga out of yarn.nodemanager.resource-plugins");
    }
    this.executor = executor;
    waitSeconds = conf.getLong(WAIT_KEY, DEFAULT_WAIT_S);
    if (waitSeconds < 0) {
      throw new IOException(WAIT_KEY + " is negative; give a number of seconds, or 0 not to wait");
    }
    command = new Command(conf);
    image = new JobImage(conf);
    JsonNode status = command.run(LOG::info, "bootstrap");
    cgroupV2 = status.path("cgroup_version").asText().endsWith("2");
    resources = new BoardResources(conf, status);
    watch = new NodeWatch(context, command, resources, this::release);
    LOG.info("Leasing FPGA boards: {}", resources);
  }

  NodeWatch watch() {
    return watch;
  }

  /** Whether a directory is a cgroup of the hierarchy that fences are in. */
  boolean controlsDevices(File cgroup) {
    return new File(cgroup, cgroupV2 ? "cgroup.controllers" : "devices.deny").exists();
  }

  /**
   * Reserves and programs the container's boards. Follow it with {@link #release}, however it ends.
   *
   * @param account the local account that the job runs as
   * @param cgroup one that YARN will move the job to, or null
   * @param active false once YARN has killed the container
   * @return 0, or else the container's exit code; its diagnostics then say why
   */
  int acquire(Container container, String account, File cgroup, BooleanSupplier active) {
    BooleanSupplier cancelled =
        () -> !active.getAsBoolean() || Thread.currentThread().isInterrupted();
    List<String> messages = new ArrayList<>();
    try {
      JsonNode lease = command.run(line -> {
        LOG.info("{}: {}", container.getContainerId(), line);
        messages.add(line);
      }, cancelled, preStart(container, account, cgroup));
      diagnose(container, String.join("\n", messages));
      for (JsonNode board : lease.path("boards")) {
        tell(container, describe(board));
      }
      return 0;
    } catch (IOException e) {
      messages.removeIf(line -> line.endsWith(String.valueOf(e.getMessage())));
      diagnose(container, String.join("\n", messages));
      tell(container, e.getMessage());
      if (cancelled.getAsBoolean()) {
        return ContainerExecutor.ExitCode.TERMINATED.getExitCode();
      }
      return e instanceof CommandException ? ((CommandException) e).exitStatus() : SOFTWARE_ERROR;
    }
  }

  private List<String> preStart(Container container, String account, File cgroup)
      throws CommandException {
    List<String> words = new ArrayList<>();
    // A tenant's text is joined to its flag, so that it is never taken for another one.
    Collections.addAll(words, "pre-start", "--container", container.getContainerId().toString(),
        "--user=" + container.getUser(), "--account=" + account, "--wait=" + waitSeconds);
    words.addAll(cgroup == null ? Arrays.asList("--fence", "later")
        : Arrays.asList("--cgroup", cgroup.getPath()));
    List<String> requests = resources.requests(container.getResource());
    if (!requests.isEmpty() && container.getContainerTokenIdentifier().getExecutionType()
        == ExecutionType.OPPORTUNISTIC) {
      throw CommandException.unavailable("an opportunistic container gets no boards, since YARN "
          + "may have promised them to a guaranteed one; ask for a guaranteed container");
    }
    for (String request : requests) {
      Collections.addAll(words, "--request", request);
    }
    // A job's environment often reaches its containers without boards too, the master for one.
    if (!requests.isEmpty()) {
      words.addAll(image.flags(container));
    }
    return words;
  }

  private static String describe(JsonNode board) {
    String text = "leased board " + board.path("id").asText()
        + " of type " + board.path("type").asText();
    if (!board.hasNonNull("ip")) {
      return text;
    }
    return text + (board.path("reprogrammed").asBoolean() ? ", programmed with " : ", carrying ")
        + board.get("ip").asText();
  }

  /** Words to put before the launch of a container whose boards were acquired. */
  List<String> enter(String container, String account) {
    return command.enter(container, account);
  }

  /** Ends what is left of the container and gives its boards back. The watch repeats a failure. */
  void release(String container) {
    try {
      command.run(line -> LOG.info("{}: {}", container, line),
          "post-complete", "--container", container);
    } catch (IOException e) {
      LOG.error("{}: cannot release its boards yet: {}", container, e.getMessage());
    }
  }

  /** Takes a lease over from the last NodeManager, and keeps it until its container has ended. */
  int reacquire(Container container, Reacquisition reacquisition)
      throws IOException, InterruptedException {
    boolean stillRuns = false;
    try {
      renewFence(container);
      return reacquisition.await();
    } catch (InterruptedException | InterruptedIOException e) {
      // This NodeManager is stopping too, and the next one takes over.
      stillRuns = true;
      throw e;
    } finally {
      if (!stillRuns) {
        release(container.getContainerId().toString());
      }
    }
  }

  private void renewFence(Container container) throws IOException {
    String id = container.getContainerId().toString();
    try {
      command.run(line -> LOG.info("{}: {}", id, line), "reacquire", "--container", id);
      LOG.info("{}: reacquired its lease", id);
    } catch (IOException e) {
      LOG.warn("{}: cannot reacquire its lease: {}", id, e.getMessage());
      // Without a lease its boards go to the next job, and without a fence it can open theirs.
      String code = e instanceof CommandException ? ((CommandException) e).code() : "";
      boolean unsafe = code.equals("fence")
          || code.equals("unavailable") && BoardResources.hasBoards(container.getResource());
      String pid = executor.getProcessId(container.getContainerId());
      if (unsafe && pid != null && executor.isContainerAlive(new ContainerLivenessContext.Builder()
          .setContainer(container).setUser(container.getUser()).setPid(pid).build())) {
        tell(container, "killed, since its lease cannot be reacquired: " + e.getMessage());
        kill(container, pid);
      }
    }
  }

  /** Kills a process group with the rights of the container's account. */
  void kill(Container container, String group) throws IOException {
    executor.signalContainer(new ContainerSignalContext.Builder().setContainer(container)
        .setUser(container.getUser()).setPid(group).setSignal(ContainerExecutor.Signal.KILL)
        .build());
  }

  /** Writes to the NodeManager's log and to the container's diagnostics. */
  static void tell(Container container, String message) {
    LOG.info("{}: {}{}", container.getContainerId(), PREFIX, message);
    diagnose(container, PREFIX + message);
  }

  private static void diagnose(Container container, String text) {
    if (!text.isEmpty()) {
      container.handle(new ContainerDiagnosticsUpdateEvent(container.getContainerId(), text));
    }
  }
}
