# Each place where FEEL and rulegen's formulas differ, and names that FEEL cannot have.
title: Quotes " & <angles>
attributes:
  size (cm): {type: number, optional: true, min: 0, places: 1}
  for: {type: integer, min: -3, max: 9}
  grade: {type: ordered, values: [low, mid, high], optional: true}
  kind: {type: text, optional: true}
  date: date
  at: time
decisions:
  same: size (cm) = for
  unlike: not(kind = "a") or size (cm) in (1, 2)
  better: grade >= "mid"
  age: years(date("2000-02-29"), date) * 1000 + months(date, date("2001-01-31")) + days(date("2000-01-01"), date)
  rounded: {formula: "size (cm) / 8 - for", places: 2}
  label: '"no. " + string(for * 111)'
  tags:
    hit_policy: collect
    table:
      - [size (cm), kind, at, tag]
      - ["< 5, blank", "-", "-", 1]
      - ["!= for", not a, "-", 2]
      - ["-", '"b ""<&>"" \", blank', ">= 12:00", 4]
  total: sum(tags)
  listed: list contains(tags, size (cm))
  points:
    hit_policy: sum
    outcome: [plus, minus]
    attributes: {plus: {places: 1}}
    table:
      - [grade, for, plus, minus]
      - [">= mid", "-", = for / 8, 1]
      - [not blank, "> 2", 2, -1]
  verdict:
    hit_policy: priority
    outcome: [why, rank]
    gaps: blank
    attributes: {rank: [first, second]}
    table:
      - [points.minus, same, why, rank]
      - [">= 0", "-", any plus, second]
      - ["-", "true", a match, first]
outcome: [same, unlike, better, age, rounded, label, tags, total, listed, points, verdict]
