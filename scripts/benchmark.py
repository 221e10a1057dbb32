#!/usr/bin/env python3
"""The same as `neural-vault benchmark`."""

import sys

from neural_vault.cli.app import main

main(["benchmark", *sys.argv[1:]])
