"""Bounds on untrusted input, far above real use. docs/limits.md states each one."""

MIB = 1024 * 1024

FILE_BYTES = 64 * MIB
YAML_DEPTH = 200
YAML_ALIAS_NODES = 1_000_000  # Nodes that aliases may add to one file, or to one output of a tool.
TEMPLATE_STEPS = 1_000_000
TEMPLATE_OUTPUT_BYTES = 16 * MIB
SET_STEPS = 20_000_000  # Of all the templates of one ApplicationSet, for all its parameters.
SET_OUTPUT_BYTES = 256 * MIB
GENERATED_APPS = 100_000  # Parameter sets of one generator, and Applications of one tree.
APP_DEPTH = 50
SETTINGS_PASSES = 50  # Of one tree, as its apps bring settings that make more apps.
BASELINE_COMMITS = 1000  # Looked through for the last one at which an app rendered,
BASELINE_TRIES = 10  # and how many of those that edit it are rendered.
SYMLINK_HOPS = 40
DOWNLOAD_BYTES = 256 * MIB
ARCHIVE_BYTES = 512 * MIB  # Unpacked.
ARCHIVE_FILES = 100_000
ARCHIVE_PATH_CHARACTERS = 4096
TOOL_SECONDS = 180
TOOL_OUTPUT_BYTES = 256 * MIB
PLAN_FILE_BYTES = 256 * MIB
