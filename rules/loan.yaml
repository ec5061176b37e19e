# A made-up lending policy, written by hand. Try `rulegen consult rules/loan.yaml`.
name: loan
title: Personal loan policy
table: loan.tsv
outcome: decision
hit_policy: any  # Rows may overlap, but only where they agree.

attributes:
  fraud:
    type: boolean
    label: fraud flag
    question: Has the applicant been flagged for fraud?
  age:
    type: integer
    min: 0
    max: 120
    question: How old is the applicant?
  score:
    type: integer
    min: 300
    max: 850
    optional: true  # Blank for someone with no credit history.
    label: credit score
    question: What is their credit score?
  debt:
    type: number
    min: 0
    label: debt to income
    question: What share of their income goes on debt? 0.3 is 30%.
  job:
    values: [salaried, self-employed, retired, none]
    question: How do they earn a living?
  decision: [approve, refer, decline]

expect:
  - {fraud: false, age: 40, score: 720, debt: 0.45, job: salaried, decision: approve}
  - {fraud: false, age: 40, score: 720, debt: 0.46, job: salaried, decision: refer}
  - {fraud: false, age: 17, score: 800, debt: 0, job: salaried, decision: decline}
  - {fraud: false, age: 22, score: "", debt: 0.1, job: salaried, decision: refer}
  - {fraud: true, age: 40, score: 850, debt: 0, job: salaried, decision: decline}
