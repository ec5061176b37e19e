attributes: {channel: text}
decisions:
  fee: {hit_policy: first, table: [[channel, fee], [web, 1], ["-", 2]]}
