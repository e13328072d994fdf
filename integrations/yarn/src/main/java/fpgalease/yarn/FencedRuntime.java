// SPDX-License-Identifier: Apache-2.0

package fpgalease.yarn;

import static org.apache.hadoop.yarn.server.nodemanager.containermanager.linux.runtime.LinuxContainerRuntimeConstants.CONTAINER_LAUNCH_PREFIX_COMMANDS;
import static org.apache.hadoop.yarn.server.nodemanager.containermanager.linux.runtime.LinuxContainerRuntimeConstants.PID_FILE_PATH;
import static org.apache.hadoop.yarn.server.nodemanager.containermanager.linux.runtime.LinuxContainerRuntimeConstants.RESOURCES_OPTIONS;
import static org.apache.hadoop.yarn.server.nodemanager.containermanager.linux.runtime.LinuxContainerRuntimeConstants.RUN_AS_USER;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.ContainerExecutor;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.container.Container;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.linux.runtime.DelegatingLinuxContainerRuntime;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.runtime.ContainerExecutionException;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.runtime.ContainerRuntimeConstants;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.runtime.ContainerRuntimeContext;

/**
 * LinuxContainerExecutor's runtimes, each launch inside a lease. Only here are both the job's
 * account and the cgroups that container-executor will move it to known.
 */
final class FencedRuntime extends DelegatingLinuxContainerRuntime {
  private Leases leases;
  private Predicate<ContainerId> active;
  private String defaultType;

  private interface Launch {
    void run(ContainerRuntimeContext context) throws ContainerExecutionException;
  }

  void use(Configuration conf, Leases nodeLeases, Predicate<ContainerId> isActive) {
    leases = nodeLeases;
    active = isActive;
    defaultType = conf.get(YarnConfiguration.LINUX_CONTAINER_RUNTIME_TYPE, "");
  }

  @Override
  public void launchContainer(ContainerRuntimeContext context) throws ContainerExecutionException {
    launchInLease(context, super::launchContainer);
  }

  @Override
  public void relaunchContainer(ContainerRuntimeContext context)
      throws ContainerExecutionException {
    launchInLease(context, super::relaunchContainer);
  }

  private void launchInLease(ContainerRuntimeContext context, Launch launch)
      throws ContainerExecutionException {
    Container container = context.getContainer();
    ContainerId id = container.getContainerId();
    String account = context.getExecutionAttribute(RUN_AS_USER);
    refuseBoardsOutsideProcesses(container);
    Optional<YarnCgroup> cgroup =
        YarnCgroup.find(context.getExecutionAttribute(RESOURCES_OPTIONS), leases::controlsDevices);
    try {
      int failure = leases.acquire(container, account,
          cgroup.map(YarnCgroup::directory).orElse(null), () -> active.test(id));
      if (failure == 0 && !active.test(id)) {
        failure = ContainerExecutor.ExitCode.TERMINATED.getExitCode();
      }
      if (failure != 0) {
        throw new ContainerExecutionException("fpgalease did not start the container", failure);
      }
      cgroup.ifPresent(found -> found.remember(context.getExecutionAttribute(PID_FILE_PATH)));
      launch.run(withPrefix(context, leases.enter(id.toString(), account)));
    } finally {
      cgroup.ifPresent(found -> found.killLeftovers(leases, container));
      leases.release(id.toString());
    }
  }

  /** Docker and runC neither start inside our fence nor are given the boards' nodes. */
  private void refuseBoardsOutsideProcesses(Container container)
      throws ContainerExecutionException {
    String type = container.getLaunchContext().getEnvironment()
        .getOrDefault(ContainerRuntimeConstants.ENV_CONTAINER_TYPE, defaultType);
    if (!type.matches("|default") && BoardResources.hasBoards(container.getResource())) {
      CommandException refusal = CommandException.unavailable(
          "only YARN's default runtime can be given boards; set "
          + ContainerRuntimeConstants.ENV_CONTAINER_TYPE + " to 'default'");
      throw new ContainerExecutionException(
          Leases.PREFIX + refusal.getMessage(), refusal.exitStatus());
    }
  }

  @SuppressWarnings("unchecked") // Each attribute is copied with the value that it had.
  private static ContainerRuntimeContext withPrefix(
      ContainerRuntimeContext context, List<String> prefix) {
    ContainerRuntimeContext.Builder copy =
        new ContainerRuntimeContext.Builder(context.getContainer());
    context.getExecutionAttributes().forEach((attribute, value) ->
        copy.setExecutionAttribute((ContainerRuntimeContext.Attribute<Object>) attribute, value));
    List<String> words = new ArrayList<>(prefix);
    List<String> ofYarn = context.getExecutionAttribute(CONTAINER_LAUNCH_PREFIX_COMMANDS);
    if (ofYarn != null) {
      words.addAll(ofYarn);
    }
    return copy.setExecutionAttribute(CONTAINER_LAUNCH_PREFIX_COMMANDS, words).build();
  }
}
