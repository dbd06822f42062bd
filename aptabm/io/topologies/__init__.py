"""Read networks from files and graphs, before their nodes are matched to devices."""
