# Day 10: a stolen password opens the jump host, and the attacker moves inwards.
# Day 20: the alarm is raised. Every node is scanned at once, and then every 12 hours for ten days.
# Weekly scans alone rarely end the incident, because cleaned nodes are retaken.
# The sweep misses one breach in five, so it usually leaves a foothold. The scans that follow
# finish the job: by day 30 the attacker is gone in more than 19 runs out of 20.
name: Incident and response
horizon: 40d
replications: 200

defaults:
  scan_interval: 1w
  attack_wait: never        # no attacks but the scripted one
  attack_duration: never
  detection: 0.8
  restore_downtime: 8h      # a breached node is rebuilt offline

devices:
  - {id: jump-host, data: 10 GB}
  - {id: files, count: 4, data: 1 TB}
  - {id: database, count: 3, data: 4 TB}

network:
  hop_rate: 0.5
  edges:
    - [jump-host, files-1]
    - [jump-host, files-2]
    - [jump-host, files-3]
    - [files-1, files-2]
    - [files-2, files-3]
    - [files-3, files-4]
    - [files-1, database-1]
    - [files-4, database-2]
    - [database-1, database-2]
    - [database-2, database-3]
    - [database-3, database-1]

script:
  - {at: 10d, devices: [jump-host], do: breach}
  - {at: 20d, set: {scan_interval: 12h}, do: scan}
  - {at: 30d, set: {scan_interval: 1w}}
