# Dividers allow only some frequencies, so these ask for one after another.

# Beyond the rounding of Vivado's figures, which give 99.999 for 100.
proc is_faster {mhz other} {
  return [expr {$mhz > $other * 1.001}]
}

proc just_below {mhz} {
  return [expr {$mhz * 0.995}]
}

# Gives the fastest frequency that is not above the limit, and leaves it set.
proc fastest_clock_within {limit} {
  for {set request $limit} {$request >= 1} {set request [just_below $request]} {
    set mhz [request_clock $request]
    if {![is_faster $mhz $limit]} {
      return $mhz
    }
  }
  error "The processing system stays at $mhz MHz, whatever clock is asked of it."
}

# Sets the clock to try next, and gives it: the fastest within `aim` or, if that is no gain on the one that has closed,
# the next one up. Gives "" if there is none up to `ceiling`.
proc choose_clock {aim closed ceiling} {
  global lowest_clock_mhz
  if {$ceiling < $lowest_clock_mhz} {
    return ""
  }
  set mhz [fastest_clock_within [expr {min(max($aim, $lowest_clock_mhz), $ceiling)}]]
  for {set request $closed} {![is_faster $mhz $closed] && $request < $ceiling} {} {
    set request [expr {min($request * 1.005, $ceiling)}]
    set mhz [request_clock $request]
  }
  return [expr {[is_faster $mhz $closed] && ![is_faster $mhz $ceiling] ? $mhz : ""}]
}
