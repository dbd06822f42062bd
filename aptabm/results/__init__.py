"""What a run measured: metrics, their statistics and the timeline."""
