"""Regenerates the figures of Xiao et al. (2017) and Min et al. (2017), and checks their claims."""
