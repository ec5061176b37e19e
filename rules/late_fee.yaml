# An illustration of a fee with arithmetic and dates. It is made up, and is no country's law.
title: Fee for paying late (an illustration)

attributes:
  amount: {type: number, min: 0, max: 10000000, places: 2, label: amount owed}
  due: date
  paid: date
  payer: [person, business]

decisions:
  days late: max(0, days(due, paid))
  grace: if due.weekday >= 5 then 5 else 3
  penalty:
    table:
      - [days late, payer, penalty, note]
      - ["<= grace", "-", 0, Paid within the days of grace]
      - ["> grace", person, "= min(amount * 0.02, 50)", ""]
      - ["> grace", business, "= 40 + amount * 0.01 * min(months(due, paid), 12)", 1% a whole month]
    places: 2
  interest:
    formula: if days late > 30 then amount * 0.085 * (days late - 30) / 365 else 0
    places: 2
    note: 8.5% a year, from the thirty-first day.
  fee: penalty + interest

expect:
  - {amount: 1200, due: 2030-03-01, paid: 2030-03-06, payer: person, grace: 5, fee: 0}
  - {amount: 1200, due: 2030-03-04, paid: 2030-03-08, payer: person, fee: 24}
  - {amount: 980.50, due: 2030-01-31, paid: 2030-05-02, payer: business, penalty: 69.42, fee: 83.35}
