# Tables whose result depends on the DMN engine if no rule matches, or if equal rules do.
attributes: {age: integer, base fare: number}
decisions:
  reasons:
    hit_policy: collect
    table:
      - [age, reasons]
      - ["< 18", minor]
      - ["> 90", elderly]
  verdict: if count(reasons) = 0 then "accept" else "refer"
  price: base fare * 2
  extra checks:
    hit_policy: collect
    default: standard
    table:
      - [age, check]
      - ["< 18", guardian]
  is standard: list contains(extra checks, "standard")
  fees:
    hit_policy: collect
    outcome: [label, amount]
    table:
      - [age, label, amount]
      - ["< 18", escort, 4]
      - ["< 10", seat, 3]
  fee total: sum(fees.amount) + count(fees)
  discounts:
    hit_policy: collect
    outcome: [label, amount]
    default: [basic, 1]
    table:
      - [age, label, amount]
      - ["> 90", senior, 2]
  discount total: sum(discounts.amount)
  flags:
    hit_policy: count
    table:
      - [age, flag]
      - ["< 18", young]
      - ["< 10", young]
      - ["> 90", old]
  cap:
    hit_policy: min
    default: 50
    table:
      - [age, cap]
      - ["< 18", = 100 / (age - 5)]
      - ["< 10", 20]
  is capped: cap != null
  share: 'if abs(base fare / (age - 40)) = null then "undefined" else "defined"'
  is within: cap <= double cap
  double cap: cap * 2
  band:
    hit_policy: first
    table:
      - [cap, band]
      - ["<= double cap", inside]
      - ["-", outside]
outcome: [band, is within, is capped, share, reasons, verdict, price, is standard, fee total, discount total, flags]
