# shellcheck shell=sh
# The functions of the helper that workflows use.
