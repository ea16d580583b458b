# Builds the bitstream and its .hwh, and fails unless timing is met:
#
#   vivado -mode batch -source build.tcl

cd [file dirname [file normalize [info script]]]
source settings.tcl
source block_design.tcl

proc create_board_project {} {
  global part board_files sources
  # The board's preset gives the frequencies of the PLLs, from which the .hwh's clock dividers follow.
  set board_part [lindex [get_board_parts -quiet -latest_file_version "*:$board_files:*"] end]
  if {$board_part eq ""} {
    error "Vivado lacks the board files for $board_files. Install them from the Vivado Store or the board's maker,\
           or name their folder in the parameter board.repoPaths."
  }
  create_project -force systola vivado -part $part
  set_property board_part $board_part [current_project]
  add_files -norecurse $sources
  update_compile_order -fileset sources_1
}

proc wrap_block_design {} {
  set design [get_files systola.bd]
  # One synthesis of the whole, so that the core's modules see their packages.
  set_property synth_checkpoint_mode None $design
  generate_target all $design
  add_files -norecurse [make_wrapper -files $design -top]
  set_property top systola_wrapper [current_fileset]
  update_compile_order -fileset sources_1
}

proc implement {} {
  launch_runs impl_1 -to_step write_bitstream -jobs 4
  wait_on_run impl_1
  if {[get_property PROGRESS [get_runs impl_1]] ne "100%"} {
    error "The build failed; see runme.log in the folders of vivado/systola.runs."
  }
  open_run impl_1
  report_utilization -file utilization.rpt
  report_timing_summary -file timing.rpt
}

# Vivado writes a bitstream whether or not it can work.
proc require_timing {} {
  global clock_mhz
  set setup_ns [get_property SLACK [get_timing_paths -delay_type max]]
  set hold_ns [get_property SLACK [get_timing_paths -delay_type min]]
  if {![string is double -strict $setup_ns] || ![string is double -strict $hold_ns]} {
    error "Vivado timed no path; see timing.rpt."
  }
  if {$setup_ns < 0} {
    set slower [expr {int(1000.0 / (1000.0 / $clock_mhz - $setup_ns))}]
    error "Timing is missed by [expr {-$setup_ns}] ns at $clock_mhz MHz; see timing.rpt.\
           Run systola rtl again with --clock $slower."
  }
  if {$hold_ns < 0} {
    error "A hold time is missed by [expr {-$hold_ns}] ns; see timing.rpt."
  }
  puts "Timing is met, with $setup_ns ns to spare."
}

# PYNQ wants the two files side by side, under one name.
proc export_overlay {} {
  global top
  # Vivado 2020.2 moved generated files from .srcs to .gen.
  set handoff [lindex [glob vivado/systola.{gen,srcs}/sources_1/bd/systola/hw_handoff/systola.hwh] 0]
  file copy -force $handoff $top.hwh
  file copy -force vivado/systola.runs/impl_1/systola_wrapper.bit $top.bit
  puts "Wrote $top.bit and $top.hwh in [pwd]."
}

create_board_project
create_block_design systola
wrap_block_design
implement
require_timing
export_overlay
