# Runs a build script under tclsh, with Vivado's commands replaced by ones that print how they were called:
#
#   tclsh vivado_recorder.tcl build.tcl [VARIABLE VALUE]...
#
# A call is a line of tab-separated words after "@". Objects are their names. Any other command is an error.

set setup_slack 0.412
set hold_slack 0.031
set progress 100%
set has_board_files 1
set generated gen
foreach {variable value} [lrange $argv 1 end] {
  set $variable $value
}

proc record {args} {
  puts "@\t[join [lmap word $args {regsub -all {\s+} $word { }}] \t]"
}

foreach command {
  add_files apply_bd_automation assign_bd_address connect_bd_intf_net connect_bd_net create_bd_design create_project
  generate_target open_run report_timing_summary report_utilization save_bd_design set_property update_compile_order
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

proc get_property {property object} {
  return [dict get [list PROGRESS [list impl_1 $::progress] SLACK [list max $::setup_slack min $::hold_slack]] \
    $property $object]
}

proc launch_runs {args} {
  record launch_runs {*}$args
  foreach path [list vivado/systola.runs/impl_1/systola_wrapper.bit \
    vivado/systola.$::generated/sources_1/bd/systola/hw_handoff/systola.hwh] {
    file mkdir [file dirname $path]
    close [open $path w]
  }
}

source [lindex $argv 0]
