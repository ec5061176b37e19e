# An illustration of a whole policy. It is made up, and so are the past loans that it learns from.
title: Personal loans (an illustration)

attributes:
  born: {type: date, changeable: false, question: "When was the applicant born?"}
  applied: {type: date, changeable: false, question: "When did they apply?"}
  income: {type: number, min: 1, label: yearly income}
  debt: {type: number, min: 0, places: 2, label: yearly debt service}
  amount: {type: number, min: 500, max: 100000, label: amount asked for}
  job: [salaried, self-employed, retired, none]
  missed: {type: integer, min: 0, label: payments missed, changeable: false}
  decision: {type: ordered, values: [decline, refer, approve]}

decisions:
  age: years(born, applied)
  ratio: debt / income
  limit: min(income * 0.4, 50000)
  arrears:
    title: arrears expected
    examples: lending/past.csv
    outcome: fell behind
    attributes: [ratio]
    ignore: [income, debt]
  score: {table: lending/points.tsv, hit_policy: sum}
  reasons: {table: lending/reasons.tsv, hit_policy: collect}
  objections: count(reasons)
  decision: {table: lending/final.tsv}

outcome: [decision, reasons]

require:
  - {when: {age: "< 18"}, then: {decision: decline}, note: A minor cannot sign a loan}
  - {when: {decision: approve}, then: {ratio: "<= 0.45"}}
  - {when: {decision: approve}, then: {amount: "<= income * 0.4"}}
  - {when: {decision: "approve, refer"}, then: {reasons: "count(?) = 0"}}
  - {when: {job: none}, then: {decision: decline}}
  - {then: {score: "-3..7"}}
  - {higher: income, never_lowers: decision}
  - {higher: debt, never_raises: decision}
  - {higher: amount, never_raises: decision}
  - {higher: missed, never_raises: score}

expect:
  - {born: 2013-06-01, applied: 2030-05-31, decision: decline}
  - {born: 1990-02-01, applied: 2030-05-31, income: 48000, debt: 9600, amount: 15000,
     job: salaried, missed: 0, ratio: 0.2, reasons: [], decision: approve}
  - {born: 1990-02-01, applied: 2030-05-31, income: 30000, debt: 13500.01, amount: 15000,
     job: salaried, missed: 0, reasons: [too much debt, amount too high]}
