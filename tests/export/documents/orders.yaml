title: Orders of a household
attributes:
  me: {fields: {age: {type: integer, min: 0, max: 120}, income: {type: number, min: 0, places: 2}}}
  spouse:
    optional: true
    label: the spouse
    fields: {age: {type: integer, min: 0, max: 120}, income: {type: number, min: 0, places: 2}}
  service: {type: integer, min: 0, max: 60}
  tags: {items: text, optional: true}
  orders:
    max_items: 3
    items:
      fields:
        id: integer
        placed: {type: date, min: 2030-01-01, max: 2031-12-31}
        coupon code: {type: text, optional: true}
        lines: {items: {fields: {price: {type: number, min: 0, places: 2}, item: text}}}
calendars:
  bank: {holidays: [2030-01-01, 2030-12-25, 2031-12-25], weekend: [5, 6]}
functions:
  allowance: {model: person.yaml}
  band:
    parameters: {amount: number}
    outcome: [grade, weeks]
    note: Weeks of pay for a year of service
    table: [[amount, grade, weeks], ["< 22", low, 0.5], ["[22..41)", middle, 1], [">= 41", high, 1.5]]
    require: [{higher: amount, never_lowers: band.weeks}]
    expect: [{amount: 30, grade: middle, weeks: 1}]
  deadline:
    title: Deadline in working days
    parameters: {start: date, count: integer}
    formula: add working days(start, count, bank)
    preconditions: [count != 13]
preconditions:
  - {formula: service <= me.age, note: Nobody serves before birth}
decisions:
  both: "allowance(me.age, me.income) + get or else(allowance(income: spouse.income, age: spouse.age), 0)"
  weeks: sum(for y in 1..min(service, 20) return band(me.age - y).weeks)
  flags:
    for_each: orders.lines
    hit_policy: collect
    table: [[price, coupon code, flags], ["> 100", "-", dear], ["-", not(blank), couponed]]
  subtotal: {for_each: orders, formula: sum(lines.price), title: Order total}
  share: {for_each: orders, formula: subtotal / sum(orders.subtotal), places: 4}
  fee:
    for_each: orders
    hit_policy: sum
    outcome: [fixed, variable]
    table: [[subtotal, id, fixed, variable], ["< 50", "-", 5, "= subtotal / 10"], ["-", "> 1", 1, 0]]
  late: {for_each: orders, formula: "if deadline(placed, id) > date(\"2031-01-01\") then 1 else 0"}
  summary:
    formula: "for o in orders[subtotal > 0] return {day: o.placed, first: o.lines[1].item, third: o.subtotal / 3, items: distinct values(o.lines.item)}"
    places: 1
  dearest: sort(orders, function(a, b) a.subtotal > b.subtotal)[1].placed
  single: spouse = null and not(list contains(tags, "engaged"))
outcome: [both, weeks, flags, share, fee, late, summary, dearest, single]
require:
  - {for_each: orders, then: {late: "0..1"}, up_to: 2, note: A flag}
expect:
  - me: {age: 30, income: 300}
    spouse: null
    service: 2
    tags: [new]
    orders: [{id: 1, placed: 2030-03-01, lines: [{price: 120, item: "007"}]}]
    both: 900
    flags: [[[dear]]]
    fee: [{fixed: 0, variable: 0}]
    summary: [{day: 2030-03-01, first: "007", third: 40, items: ["007"]}]
