apiVersion: v2
name: fpgalease
description: Gives pods programmed, verified and scrubbed FPGA boards
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.34.0-0"
