// SPDX-License-Identifier: Apache-2.0

package fpgalease.test;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor;

/**
 * Has container-executor move each job to a cgroup of the hierarchy that controls devices, as YARN
 * does for GPUs and on cgroup v2. It does so while the configured parent exists.
 */
@SuppressWarnings("deprecation")
public final class CgroupPerContainer extends Configured
    implements org.apache.hadoop.yarn.server.nodemanager.util.LCEResourcesHandler {
  private File cgroup(ContainerId id) {
    return new File(getConf().get("test.cgroup-parent"), id.toString());
  }

  @Override
  public void init(LinuxContainerExecutor executor) {
  }

  @Override
  public void preExecute(ContainerId id, Resource resource) throws IOException {
    if (cgroup(id).getParentFile().exists()) {
      Files.createDirectories(cgroup(id).toPath());
    }
  }

  @Override
  public void postExecute(ContainerId id) {
    cgroup(id).delete();
  }

  @Override
  public String getResourcesOption(ContainerId id) {
    return "cgroups=" + (cgroup(id).exists() ? cgroup(id) + "/cgroup.procs" : "none");
  }
}
