"""Turn a scenario's checked keys into its fleet, links, players, assets and script."""
