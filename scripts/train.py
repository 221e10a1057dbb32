#!/usr/bin/env python3
"""The same as `neural-vault train`."""

import sys

from neural_vault.cli.app import main

main(["train", *sys.argv[1:]])
