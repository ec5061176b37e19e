attributes: {amounts: {items: number}}
functions:
  double: {parameters: {x: number}, table: [[x, double], ["< 0", 0], [">= 0", "= 2 * x"]]}
decisions:
  doubled: {for_each: amounts, formula: double(item)}
  total: sum(doubled)
  size: count(amounts)
outcome: [total, size]
