// SPDX-License-Identifier: Apache-2.0

/**
 * Container executors that lease FPGA boards to YARN's containers through the fpgalease command.
 * The two executors' class names are all that is public.
 */
package fpgalease.yarn;
