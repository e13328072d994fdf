// SPDX-License-Identifier: Apache-2.0

package fpgalease.yarn;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.container.Container;

/** Finds the image that a job asks for, in the way that YARN's own FPGA support is asked. */
final class JobImage {
  private static final String IP_VARIABLE = "REQUESTED_FPGA_IP_ID";
  private static final String EXTENSIONS_KEY = "yarn.nodemanager.fpgalease.image-extensions";

  private final String[] extensions;

  JobImage(Configuration conf) {
    extensions = conf.getTrimmedStrings(EXTENSIONS_KEY, "aocx", "xclbin", "gbs", "bit");
  }

  /** Flags for the job's own file ID.EXT if it brought one, else for the repository's IP. */
  List<String> flags(Container container) {
    String ip = container.getLaunchContext().getEnvironment().get(IP_VARIABLE);
    if (ip == null || ip.isEmpty()) {
      return Collections.emptyList();
    }
    // Whatever a job's own file is called, nothing would hold it to a pinned digest.
    Map<Path, List<String>> files = ip.contains("@sha256:") ? Collections.emptyMap()
        : container.getResourceSet().getLocalizedResources();
    for (String extension : extensions) {
      String wanted = ip + "." + extension;
      for (Map.Entry<Path, List<String>> file : files.entrySet()) {
        if (wanted.equalsIgnoreCase(file.getKey().getName())
            || file.getValue().stream().anyMatch(wanted::equalsIgnoreCase)) {
          return Collections.singletonList("--image=" + file.getKey().toUri().getPath());
        }
      }
    }
    return Collections.singletonList("--ip=" + ip);
  }
}
