# An illustration of a points score with bands. It is made up, and is not for clinical use.
title: Ward warning score (an illustration)

attributes:
  breaths: {type: integer, min: 0, max: 80, label: breaths a minute}
  oxygen: {type: integer, min: 50, max: 100, label: oxygen saturation}
  pulse: {type: integer, min: 0, max: 260}
  temperature: {type: number, min: 25, max: 45, places: 1}
  alert: boolean
  band: {type: ordered, values: [low, raised, urgent, emergency]}

decisions:
  score: {table: warning_score/points.tsv, hit_policy: sum}
  worst sign:
    table: warning_score/points.tsv
    hit_policy: max
    note: The most points that any one sign adds.
  band:
    table:
      - [score, worst sign, band]
      - [0..4, "< 3", low]
      - [0..4, 3, raised]
      - [5..7, "-", urgent]
      - [">= 8", "-", emergency]

outcome: [band, score]

expect:
  - {breaths: 16, oxygen: 98, pulse: 70, temperature: 36.8, alert: true, score: 0, band: low}
  - {breaths: 16, oxygen: 98, pulse: 70, temperature: 36.8, alert: false, band: raised}
  - {breaths: 27, oxygen: 90, pulse: 118, temperature: 38.4, alert: true, score: 9, band: emergency}
