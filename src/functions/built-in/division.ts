// a / b at a scale  →  (n + bias) // d  in 128-bit integers, where n and d are the digits of a and b, one of them with
// zeros added, and the bias is what the rounding needs. DuckDB's own decimal_division rounds only to even, and refuses
// a sum, which is 38 digits wide.

const scaleOf = (value: string): string => `('0' || split_part(rtrim(typeof(${value}), ')'), ',', 2))::int`;
const shift = `(scale + ${scaleOf('divisor')} - ${scaleOf('dividend')})`;
const shifted = (value: string, zeros: string): string =>
  `(replace(${value}::varchar, '.', '') || repeat('0', ${zeros}))::hugeint`;

/** The smallest value at the scale. Multiplying by it moves the point and rounds nothing. */
const unit = `cast_to_type('1e-' || abs(scale), round(null::decimal(38, 37), scale))`;

function quotient(bias: string): string {
  return `invoke(
    lambda _n, _d: case when _d = 0 and _n is not null
      then error('exact_div cannot divide by zero. Write nullif(divisor, 0) to get NULL.')
      else (_n + sign(_n) * (${bias})) // _d end,
    case when regexp_matches(typeof(dividend) || typeof(divisor), 'DOUBLE|FLOAT|VARCHAR')
      then error('exact_div and exact_avg take decimals and integers. Cast the value to DECIMAL first.')
      when scale not between 0 and 37 then error('The scale of exact_div and exact_avg is from 0 to 37.')
      else ${shifted('dividend', shift)} end,
    ${shifted('divisor', `-${shift}`)})::decimal(38, 0) * ${unit}`;
}

const halfUp = 'abs(_d) // 2';
const anyRounding = `case rounding
  when 'half_up' then ${halfUp}
  when 'half_even' then (abs(_d) - 1 + abs(_n // _d % 2)) // 2
  when 'down' then 0
  when 'up' then abs(_d) - 1
  when 'floor' then if((_n < 0) = (_d < 0), 0, abs(_d) - 1)
  when 'ceiling' then if((_n < 0) = (_d < 0), abs(_d) - 1, 0)
  else error('The rounding is half_up, half_even, down, up, floor or ceiling.') end`;

export const exactDiv = `(dividend, divisor, scale) as ${quotient(halfUp)},
  (dividend, divisor, scale, rounding) as ${quotient(anyRounding)}`;

/** A sum and a count, so that it is maintained as they are. */
export const exactAvg = `(value, scale) as exact_div(sum(value), count(value), scale),
  (value, scale, rounding) as exact_div(sum(value), count(value), scale, rounding)`;
