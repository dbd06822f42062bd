# Eleven storage nodes from a spreadsheet, scanned by habit: the busier the tier, the more often.
# The habit misleads. The archives hold most of the data and are scanned least, so they
# account for over four fifths of the data at risk. The same 52 scans a week, placed by
#   aptabm plan tiered-storage --scans 52/week
# cut the data at risk from over half to under a tenth.
name: Tiered storage
horizon: 12w
replications: 100

devices:
  - file: tiered-storage.csv
    columns: {id: Host, type: Tier, data: Capacity}

types:
  hot:    # faces the applications, so attacks are quickest
    scan_interval: 12h
    attack_duration: {lognormal: {median: 1d, sigma: 1}}
  warm:
    scan_interval: 3.5d
    attack_duration: {lognormal: {median: 2d, sigma: 1}}
  archive:
    scan_interval: 2w
    attack_duration: {lognormal: {median: 4d, sigma: 1}}
