// SPDX-License-Identifier: Apache-2.0

package fpgalease.yarn;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.exceptions.ConfigurationException;
import org.apache.hadoop.yarn.server.nodemanager.Context;
import org.apache.hadoop.yarn.server.nodemanager.DefaultContainerExecutor;
import org.apache.hadoop.yarn.server.nodemanager.executor.ContainerReacquisitionContext;
import org.apache.hadoop.yarn.server.nodemanager.executor.ContainerStartContext;

/**
 * DefaultContainerExecutor with FPGA leases. Its jobs run as the NodeManager's account and can call
 * fpgalease with that account's rights, so it guards against accidents only.
 */
public final class FpgaDefaultContainerExecutor extends DefaultContainerExecutor {
  private static final String ACCOUNT = System.getProperty("user.name");

  private Leases leases;

  @Override
  public void init(Context context) throws IOException {
    super.init(context);
    leases = new Leases(this, context);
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

  /** A relaunch comes through here too. */
  @Override
  public int launchContainer(ContainerStartContext launch)
      throws IOException, ConfigurationException {
    ContainerId id = launch.getContainer().getContainerId();
    try {
      int failure =
          leases.acquire(launch.getContainer(), ACCOUNT, null, () -> isContainerActive(id));
      return failure != 0 ? failure : super.launchContainer(launch);
    } finally {
      leases.release(id.toString());
    }
  }

  @Override
  protected String[] getRunCommand(String command, String container, String user, Path pidFile,
      Configuration conf, Resource resource) {
    List<String> words = new ArrayList<>(leases.enter(container, ACCOUNT));
    Collections.addAll(
        words, super.getRunCommand(command, container, user, pidFile, conf, resource));
    return words.toArray(new String[0]);
  }

  @Override
  public int reacquireContainer(ContainerReacquisitionContext recovered)
      throws IOException, InterruptedException {
    return leases.reacquire(recovered.getContainer(), () -> super.reacquireContainer(recovered));
  }
}
