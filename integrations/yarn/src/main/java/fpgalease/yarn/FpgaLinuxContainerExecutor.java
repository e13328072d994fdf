// SPDX-License-Identifier: Apache-2.0

package fpgalease.yarn;

import java.io.IOException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.exceptions.ConfigurationException;
import org.apache.hadoop.yarn.server.nodemanager.Context;
import org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.runtime.ContainerExecutionException;
import org.apache.hadoop.yarn.server.nodemanager.executor.ContainerReacquisitionContext;
import org.apache.hadoop.yarn.server.nodemanager.executor.ContainerStartContext;

/**
 * LinuxContainerExecutor with FPGA leases. The fence is entered before container-executor changes
 * to the job's account, so jobs need no right to call fpgalease.
 */
public final class FpgaLinuxContainerExecutor extends LinuxContainerExecutor {
  private final FencedRuntime runtime;
  private Leases leases;

  /** Called by the NodeManager. */
  public FpgaLinuxContainerExecutor() {
    this(new FencedRuntime());
  }

  private FpgaLinuxContainerExecutor(FencedRuntime runtime) {
    super(runtime);
    this.runtime = runtime;
  }

  @Override
  public void init(Context context) throws IOException {
    leases = new Leases(this, context);
    super.init(context);
    try {
      runtime.initialize(getConf(), context);
    } catch (ContainerExecutionException e) {
      throw new IOException("cannot initialize the container runtimes", e);
    }
    runtime.use(getConf(), leases, this::isContainerActive);
  }

  @Override
  public void start() {
    super.start();
    leases.watch().start();
  }

  @Override
  public void stop() {
    if (leases != null) {
      leases.watch().stop();
    }
    super.stop();
  }

  @Override
  public int launchContainer(ContainerStartContext launch)
      throws IOException, ConfigurationException {
    try {
      return super.launchContainer(launch);
    } catch (ConfigurationException e) {
      return exitCodeOfJob(launch, e);
    }
  }

  @Override
  public int relaunchContainer(ContainerStartContext launch)
      throws IOException, ConfigurationException {
    try {
      return super.relaunchContainer(launch);
    } catch (ConfigurationException e) {
      return exitCodeOfJob(launch, e);
    }
  }

  /**
   * YARN takes exit codes 22 and 24 for a broken container-executor and gives up the node, even
   * when they are the job's. A pid file shows that container-executor passed its own checks.
   */
  private int exitCodeOfJob(ContainerStartContext launch, ConfigurationException e)
      throws ConfigurationException {
    if (e.getCause() instanceof ContainerExecutionException
        && getProcessId(launch.getContainer().getContainerId()) != null) {
      return ((ContainerExecutionException) e.getCause()).getExitCode();
    }
    throw e;
  }

  @Override
  public int reacquireContainer(ContainerReacquisitionContext recovered)
      throws IOException, InterruptedException {
    ContainerId id = recovered.getContainerId();
    Path pidFile = getPidFilePath(id);
    return leases.reacquire(recovered.getContainer(), () -> {
      int exitCode = super.reacquireContainer(recovered);
      YarnCgroup.recall(pidFile).ifPresent(
          cgroup -> cgroup.killLeftovers(leases, recovered.getContainer()));
      return exitCode;
    });
  }
}
