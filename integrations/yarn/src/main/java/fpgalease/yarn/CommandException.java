// SPDX-License-Identifier: Apache-2.0

package fpgalease.yarn;

import java.io.IOException;

/** A request that fpgalease turned down or could not carry out. */
final class CommandException extends IOException {
  private static final long serialVersionUID = 1L;

  private final String code;
  private final int exitStatus;

  CommandException(String code, int exitStatus, String message) {
    super(message);
    this.code = code;
    this.exitStatus = exitStatus;
  }

  /** What the command gives for a request that this node cannot serve. */
  static CommandException unavailable(String message) {
    return new CommandException("unavailable", 69, message);
  }

  /** The JSON's error.code. */
  String code() {
    return code;
  }

  int exitStatus() {
    return exitStatus;
  }
}
