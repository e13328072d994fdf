// SPDX-License-Identifier: Apache-2.0

package fpgalease.yarn;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;

/** Runs the fpgalease command: always as a list of words, never through a shell. */
final class Command {
  private static final String PATH_KEY = "yarn.nodemanager.fpgalease.command";
  private static final String[] USUAL_PATHS = {"/usr/local/bin/fpgalease", "/usr/bin/fpgalease"};
  private static final long POLL_MS = 20;
  private static final ObjectMapper JSON = new ObjectMapper();

  private final String path;

  Command(Configuration conf) throws IOException {
    String configured = conf.getTrimmed(PATH_KEY, "");
    String[] candidates = configured.isEmpty() ? USUAL_PATHS : new String[] {configured};
    path = Arrays.stream(candidates)
        .filter(name -> name.startsWith("/") && new File(name).canExecute())
        .findFirst()
        .orElseThrow(() -> new IOException("cannot run " + String.join(" or ", candidates)
            + "; install fpgalease, or set " + PATH_KEY + " to its absolute path"));
  }

  /**
   * Words to put before a launch, so that it runs inside the container's fence. The job's own
   * variables are kept from fpgalease; its launch script sets every one of them again.
   */
  List<String> enter(String container, String account) {
    return Arrays.asList("/usr/bin/env", "-i",
        path, "enter", "--container", container, "--account=" + account, "--");
  }

  JsonNode run(Consumer<String> messages, String... arguments) throws IOException {
    return run(messages, () -> false, Arrays.asList(arguments));
  }

  /**
   * Gives the command's JSON, and hands on each line of its messages as it comes. Once
   * {@code cancelled} holds, the command is told to undo its work. It is always waited for, so an
   * interrupt never leaves a call behind; the thread's interrupt status is kept.
   */
  JsonNode run(Consumer<String> messages, BooleanSupplier cancelled, List<String> arguments)
      throws IOException {
    Process process = start(arguments);
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    try (InputStream out = process.getInputStream(); InputStream err = process.getErrorStream()) {
      boolean ended = false;
      while (!ended) {
        if (cancelled.getAsBoolean()) {
          throw new IOException(arguments.get(0) + " was cancelled");
        }
        ended = waitFor(process);
        output.write(readAvailable(out));
        splitLines(readAvailable(err), line, messages);
      }
    } finally {
      process.destroy();
      while (process.isAlive()) {
        waitFor(process);
      }
    }
    return result(arguments.get(0), process.exitValue(), output.toByteArray());
  }

  private Process start(List<String> arguments) throws IOException {
    List<String> argv = new ArrayList<>(Arrays.asList(path, "--json"));
    argv.addAll(arguments);
    ProcessBuilder builder = new ProcessBuilder(argv).redirectInput(new File("/dev/null"));
    // The NodeManager's own variables must not choose a configuration file or an IP.
    builder.environment().keySet().removeIf(name -> !name.equals("PATH"));
    return builder.start();
  }

  private static boolean waitFor(Process process) {
    boolean interrupted = Thread.interrupted();
    try {
      return process.waitFor(POLL_MS, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      interrupted = true;
      return false;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private static byte[] readAvailable(InputStream in) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (int size = in.available(); size > 0; size = in.available()) {
      byte[] buffer = new byte[size];
      bytes.write(buffer, 0, Math.max(in.read(buffer), 0));
    }
    return bytes.toByteArray();
  }

  private static void splitLines(byte[] bytes, ByteArrayOutputStream line, Consumer<String> lines) {
    for (byte next : bytes) {
      if (next == '\n') {
        lines.accept(new String(line.toByteArray(), StandardCharsets.UTF_8));
        line.reset();
      } else {
        line.write(next);
      }
    }
  }

  private JsonNode result(String name, int exitStatus, byte[] output) throws IOException {
    String unexplained = path + " " + name + " ended with status " + exitStatus
        + " and no result; its messages are in the NodeManager's log";
    JsonNode json;
    try {
      json = JSON.readTree(output);
    } catch (IOException e) {
      throw new IOException(unexplained, e);
    }
    if (json == null || !json.isObject()) {
      throw new IOException(unexplained);
    }
    if (exitStatus != 0) {
      JsonNode error = json.path("error");
      throw new CommandException(
          error.path("code").asText(), exitStatus, error.path("message").asText(unexplained));
    }
    return json;
  }
}
