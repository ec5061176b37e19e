# An illustration of a document with a list. It is made up, and is no country's law.
title: Invoice totals (an illustration)

attributes:
  issued: {type: date, min: 2030-01-01, max: 2031-10-31, label: date of issue}
  customer:
    fields:
      terms: [standard, extended]
      exempt: {type: boolean, label: exempt from tax}
  lines:
    max_items: 500
    items:
      fields:
        price: {type: number, min: 0, max: 100000, places: 2}
        quantity: {type: integer, min: 1, max: 1000}
        kind: [food, books, other]

calendars:
  bank: {holidays: invoice/holidays.csv}

functions:
  handling:
    parameters: {amount: number}
    formula: max(5, round(amount * 0.02, 2))

preconditions:
  - count(lines) > 0

decisions:
  net: {for_each: lines, formula: price * quantity}
  rate:
    for_each: lines
    table:
      - [customer.exempt, kind, rate]
      - [true, "-", 0]
      - [false, books, 0]
      - [false, food, 0.07]
      - [false, other, 0.2]
  subtotal: sum(lines.net)
  tax:
    formula: sum(for r in distinct values(lines.rate) return round(sum(lines[rate = r].net) * r, 2))
    note: Tax is rounded once for each rate, not for each line.
  total: subtotal + tax + handling(subtotal)
  days to pay:
    table:
      - [customer.terms, subtotal, days to pay]
      - [standard, "-", 14]
      - [extended, "< 10000", 30]
      - [extended, ">= 10000", 45]
  due:
    formula: add working days(add days(issued, days to pay - 1), 1, bank)
    note: A due date that is no working day moves to the next one that is.

outcome: [tax, total, due]

require:
  - {for_each: lines, then: {rate: "0..0.2"}, note: No line is taxed above 20%}
  - {when: {customer.exempt: true}, then: {tax: 0}}
  - {higher: lines.price, never_lowers: total}

expect:
  - issued: 2030-12-11
    customer: {terms: standard, exempt: false}
    lines:
      - {price: 2.35, quantity: 3, kind: food}
      - {price: 1.05, quantity: 1, kind: food}
      - {price: 19.99, quantity: 2, kind: other}
    rate: [0.07, 0.07, 0.2]
    tax: 8.57
    total: 61.65
    due: 2030-12-27
