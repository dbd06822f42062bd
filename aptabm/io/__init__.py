"""Reading users' files: text, YAML, tables and topologies. Nothing here knows a device field."""
