#!/usr/bin/env python3
"""The same as `neural-vault enroll`."""

import sys

from neural_vault.cli.app import main

main(["enroll", *sys.argv[1:]])
