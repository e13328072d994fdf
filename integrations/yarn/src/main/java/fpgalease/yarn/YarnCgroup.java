// SPDX-License-Identifier: Apache-2.0

package fpgalease.yarn;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.container.Container;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.linux.privileged.PrivilegedOperation;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A cgroup of YARN's in the hierarchy that controls devices. container-executor moves the job
 * there, out of the fence that it was started in, so this cgroup must be fenced too.
 */
final class YarnCgroup {
  private static final Logger LOG = LoggerFactory.getLogger(YarnCgroup.class);
  private static final int KILL_ROUNDS = 50;
  private static final long KILL_PAUSE_MS = 100;

  private final File directory;

  private YarnCgroup(File directory) {
    this.directory = directory;
  }

  /** Reads container-executor's argument, "cgroups=FILE%FILE" or "cgroups=none". */
  static Optional<YarnCgroup> find(String option, Predicate<File> controlsDevices) {
    String files = option.substring(option.indexOf('=') + 1);
    return Arrays.stream(files.split(String.valueOf(PrivilegedOperation.LINUX_FILE_PATH_SEPARATOR)))
        .map(file -> new File(file).getParentFile())
        .filter(directory -> directory != null && controlsDevices.test(directory))
        .reduce((earlier, last) -> last)
        .map(YarnCgroup::new);
  }

  File directory() {
    return directory;
  }

  /** Leaves a note for the next NodeManager, among the files that YARN removes afterwards. */
  void remember(Path pidFile) {
    try {
      Files.write(note(pidFile).toPath(), directory.getPath().getBytes(StandardCharsets.UTF_8));
    } catch (IOException e) {
      LOG.warn("Cannot write {}", note(pidFile), e);
    }
  }

  static Optional<YarnCgroup> recall(Path pidFile) {
    try {
      return pidFile == null ? Optional.empty()
          : Optional.of(new YarnCgroup(new File(read(note(pidFile)))));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  private static File note(Path pidFile) {
    return new File(pidFile.toUri().getPath() + ".cgroup");
  }

  /**
   * fpgalease kills nothing in an executor's cgroup, and YARN only the job's first process group.
   * A daemon that the job left behind would keep its boards from every later job.
   */
  void killLeftovers(Leases leases, Container container) {
    try {
      for (int round = 0; round < KILL_ROUNDS; round++) {
        Set<String> groups = processGroups();
        if (groups.isEmpty()) {
          return;
        }
        for (String group : groups) {
          leases.kill(container, group);
        }
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(KILL_PAUSE_MS));
      }
      LOG.warn("Processes in {} outlive SIGKILL; their boards wait for them", directory);
    } catch (NoSuchFileException e) {
      LOG.debug("{} is gone already", directory);
    } catch (IOException e) {
      LOG.warn("Cannot end the processes left in {}; their boards wait for them", directory, e);
    }
  }

  private Set<String> processGroups() throws IOException {
    Set<String> groups = new TreeSet<>();
    for (String pid : Files.readAllLines(Paths.get(directory.getPath(), "cgroup.procs"))) {
      try {
        // After the name, which may hold anything: the state, the parent, the process group.
        String stat = read(new File("/proc/" + pid + "/stat"));
        groups.add(stat.substring(stat.lastIndexOf(')') + 2).split(" ")[2]);
      } catch (IOException e) {
        LOG.debug("Process {} has ended meanwhile", pid);
      }
    }
    // To kill(2), these two mean the caller's own group and every process.
    groups.removeAll(Arrays.asList("0", "1"));
    return groups;
  }

  private static String read(File file) throws IOException {
    return new String(Files.readAllBytes(file.toPath()), StandardCharsets.UTF_8);
  }
}
