# An illustration of a benefit over a household's members. It is made up, and is no country's law.
title: Household benefit (an illustration)

attributes:
  rent: {type: number, min: 0, max: 5000, places: 2, label: monthly rent}
  members:
    max_items: 30
    items:
      fields:
        age: {type: integer, min: 0, max: 120}
        earnings: {type: number, min: 0, places: 2, label: monthly earnings}
        disabled: boolean

functions:
  excess:
    parameters: {amount: number, threshold: number}
    formula: max(0, amount - threshold)

preconditions:
  - some member in members satisfies member.age >= 18

decisions:
  allowance:
    for_each: members
    hit_policy: sum
    table:
      - [age, disabled, allowance, note]
      - ["< 18", "-", 220, A child]
      - ["18..66", "-", 340, An adult of working age]
      - ["> 66", "-", 410, A pensioner]
      - ["-", true, 150, The disability supplement]
  counted:
    for_each: members
    formula: if age < 18 then 0 else excess(earnings, 200)
    note: A child's earnings do not count, nor do the first 200 of an adult's.
  rent cap:
    table:
      - [size, rent cap]
      - [1, 500]
      - [2..4, 750]
      - [">= 5", "= 750 + 60 * (size - 4)"]
  size: count(members)
  need: sum(members.allowance) + min(rent, rent cap)
  benefit: {formula: "excess(need, sum(members.counted) * 0.55)", places: 2}

require:
  - {for_each: members, then: {allowance: "220..560"}}
  - {higher: members.earnings, never_raises: benefit}
  - {higher: rent, never_lowers: benefit}

expect:
  - rent: 820
    members:
      - {age: 41, earnings: 1450.50, disabled: false}
      - {age: 38, earnings: 150, disabled: true}
      - {age: 16, earnings: 300, disabled: false}
    allowance: [340, 490, 220]
    benefit: 1112.23
