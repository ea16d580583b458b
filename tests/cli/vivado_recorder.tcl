# Runs a build script under tclsh, with Vivado's commands replaced by ones that print how they were called:
#
#   tclsh vivado_recorder.tcl build.tcl [VARIABLE VALUE]...
#
# A call is a line of tab-separated words after "@". Objects are their names. Any other command is an error.
#
# The processing system divides a PLL by the nearest whole number, and the design's longest path takes `path_ns`. A
# router that is asked for too much does worse, by `strain` times the shortfall, and one that has met its goal stops.
# The Clocking Wizard comes as near to the slow clock as it can, with the fastest oscillator that does.

set path_ns 6.0
set strain 0.3
set hold_slack 0.031
set cell_limit_mhz 1000
set progress 100%
set has_board_files 1
set has_utility_ip 1
set has_timed_paths 1
set generated gen
set pll_mhz 1499.985
set keeps_override 0
set fast_divider_error 0
set multiplier_error 0
foreach {variable value} [lrange $argv 1 end] {
  set $variable $value
}

proc record {args} {
  puts "@\t[join [lmap word $args {regsub -all {\s+} $word { }}] \t]"
}

foreach command {
  add_files apply_bd_automation assign_bd_address connect_bd_intf_net connect_bd_net close_project create_bd_design
  generate_target open_run report_utilization save_bd_design set_param update_compile_order
  validate_bd_design wait_on_run
} {
  interp alias {} $command {} record $command
}

foreach command {get_bd_addr_segs get_bd_addr_spaces get_bd_cells get_bd_intf_pins get_bd_pins get_files get_runs} {
  proc $command {name} {return $name}
}

proc current_project {} {return project}
proc current_fileset {} {return fileset}
proc make_wrapper {args} {return systola_wrapper.v}
proc get_timing_paths {option type} {return $type}

proc create_bd_cell {args} {
  record create_bd_cell {*}$args
  return [lindex $args end]
}

proc get_board_parts {args} {
  return [expr {$::has_board_files ? [lindex $args end] : ""}]
}

proc create_bd_port {args} {return [lindex $args end]}
proc get_ipdefs {option pattern} {return [expr {$::has_utility_ip ? $pattern : ""}]}

# As the Ultra96's preset leaves it.
proc create_project {args} {
  record create_project {*}$args
  set ::settings {CONFIG.PSU__OVERRIDE__BASIC_CLOCK 1}
}

proc set_property {args} {
  record set_property {*}$args
  if {[lindex $args 0] eq "-dict"} {set ::settings [dict merge $::settings [lindex $args 1]]}
  if {[lindex $args end] eq "closed_khz"} {set ::clock_record [lindex $args 1 end]}
}

proc source_mhz {} {
  set requested [dict filter $::settings key *FREQMHZ]
  set is_ultrascale [string match *PSU__* [dict keys $requested]]
  if {$is_ultrascale && ($::keeps_override || [dict get $::settings CONFIG.PSU__OVERRIDE__BASIC_CLOCK])} {return 100}
  return [format %.6f [expr {double($::pll_mhz) / round($::pll_mhz / double([lindex $requested 1]))}]]
}

# The multiplier, and the slow clock's divider.
proc mmcm {} {
  lassign [expr {[dict exists $::settings CONFIG.PCW_EN_CLK0_PORT] ? {600 1200} : {800 1600}}] lowest highest
  set input [source_mhz]
  set wanted [dict get $::settings CONFIG.CLKOUT2_REQUESTED_OUT_FREQ]
  set least_miss Inf
  for {set divider 2} {$divider <= 128} {incr divider 2} {
    set multiplier [expr {round(8 * $wanted * $divider / $input) / 8.0}]
    set miss [expr {abs($input * $multiplier / $divider - $wanted)}]
    if {round($input * $multiplier) < $lowest || $input * $multiplier > $highest || $miss > $least_miss + 1e-9} continue
    set least_miss $miss
    set best [list $multiplier $divider]
  }
  return $best
}

proc actual_mhz {} {
  if {![dict exists $::settings CONFIG.CLKOUT2_REQUESTED_OUT_FREQ]} {return [source_mhz]}
  lassign [mmcm] multiplier divider
  return [expr {[source_mhz] * $multiplier / $divider}]
}

proc setup_slack {} {
  set slack [expr {1000.0 / [actual_mhz] - $::path_ns}]
  return [format %.3f [expr {$slack < 0 ? $slack * (1 + $::strain) : min($slack, 0.05)}]]
}

proc get_property {property object} {
  switch -- "$property $object" {
    "PROGRESS impl_1" {return $::progress}
    "SLACK max" {return [expr {$::has_timed_paths ? [setup_slack] : ""}]}
    "STATS.TPWS impl_1" {return [expr {[actual_mhz] > $::cell_limit_mhz ? -0.2 : 0.0}]}
    "SLACK min" {return $::hold_slack}
    "CONFIG.PCW_ACT_FPGA0_PERIPHERAL_FREQMHZ ps" -
    "CONFIG.PSU__CRL_APB__PL0_REF_CTRL__ACT_FREQMHZ ps" {return [source_mhz]}
    "CONFIG.MMCM_DIVCLK_DIVIDE clocks" {return 1}
    "CONFIG.MMCM_CLKFBOUT_MULT_F clocks" {return [expr {[lindex [mmcm] 0] + $::multiplier_error}]}
    "CONFIG.MMCM_CLKOUT0_DIVIDE_F clocks" {return [expr {[lindex [mmcm] 1] / 2.0 + $::fast_divider_error}]}
    "CONFIG.MMCM_CLKOUT1_DIVIDE clocks" {return [lindex [mmcm] 1]}
    default {error "$object has no property $property"}
  }
}

# Each file that a build writes holds its clock, and the value of its clock record.
proc write_result {path} {
  file mkdir [file dirname $path]
  set file [open $path w]
  puts $file "[actual_mhz] $::clock_record"
  close $file
}

proc report_timing_summary {option path} {write_result $path}
proc write_hw_platform {args} {write_result [lindex $args end]}

proc launch_runs {args} {
  record launch_runs {*}$args
  write_result vivado/systola.runs/impl_1/systola_wrapper.bit
  write_result vivado/systola.$::generated/sources_1/bd/systola/hw_handoff/systola.hwh
}

source [lindex $argv 0]
