attributes:
  members: {items: {fields: {age: integer, income: number}}}
functions:
  totals: {model: totals.yaml}
  surplus: {parameters: {person: {fields: {income: number}}}, formula: person.income - 100}
decisions:
  adults: members[age >= 18]
  rank:
    for_each: adults
    table: [[income, rank], ["> mean(members.income)", 1], ["-", 2]]
    hit_policy: first
  first: surplus(adults[1])
  sums: totals(adults[rank = 1].income)
  total: sums.total + sums.size
outcome: [rank, first, sums, total]
