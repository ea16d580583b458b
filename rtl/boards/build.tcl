# Builds the bitstream, its .hwh and its .xsa, at a clock at which timing is met:
#
#   vivado -mode batch -source build.tcl

if {[info exists env(SYSTOLA_BOARD_FILES)]} {
  set_param board.repoPaths [list [file normalize $env(SYSTOLA_BOARD_FILES)]]
}
cd [file dirname [file normalize [info script]]]
source settings.tcl
source block_design.tcl
source clock_search.tcl

proc create_board_project {} {
  global part board_files sources constraints
  # The board's preset gives the frequencies of the PLLs, from which the .hwh's clock dividers follow.
  set board_part [lindex [get_board_parts -quiet -latest_file_version "*:$board_files:*"] end]
  if {$board_part eq ""} {
    error "Vivado lacks the board files for $board_files. Install them from the Vivado Store or, for a PYNQ-Z1 or Z2,\
           from the board's maker, and name their folder in the environment variable SYSTOLA_BOARD_FILES."
  }
  create_project -force systola vivado -part $part
  set_property board_part $board_part [current_project]
  add_files -norecurse $sources
  # Synthesis defines this itself, but gets only the files that another parser has found to be in the hierarchy.
  set_property verilog_define SYNTHESIS [current_fileset]
  foreach file $constraints {
    add_files -fileset constrs_1 -norecurse $file
  }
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
}

proc write_reports {} {
  report_utilization -file utilization.rpt
  report_timing_summary -file timing.rpt
}

# Of setup with "max", and of hold with "min".
proc worst_slack_ns {delay_type} {
  set slack [get_property SLACK [get_timing_paths -delay_type $delay_type]]
  if {![string is double -strict $slack]} {
    write_reports
    error "Vivado timed no path; see timing.rpt."
  }
  return $slack
}

# PYNQ wants the two files side by side, under one name.
proc export_overlay {} {
  global top
  # Vivado 2020.2 moved generated files from .srcs to .gen.
  set handoff [lindex [glob vivado/systola.{gen,srcs}/sources_1/bd/systola/hw_handoff/systola.hwh] 0]
  file copy -force $handoff $top.hwh
  file copy -force vivado/systola.runs/impl_1/systola_wrapper.bit $top.bit
  # Without an operating system, the code that sets up the processing system is made from this.
  if {[llength [info commands write_hw_platform]] > 0} {
    write_hw_platform -fixed -force -include_bit -file $top.xsa
  }
}

# Builds until timing closes or, to find the highest clock, until none is left between one that closed and one that
# missed. Vivado writes a bitstream whether or not it can work, so only those that close are kept. Gives the clock.
proc close_timing {} {
  global clock_mhz seeks_highest_clock lowest_clock_mhz
  set closed 0
  set ceiling $clock_mhz
  set aim $clock_mhz
  while {1} {
    # Each try has a new project, so that nothing of the last clock stays behind.
    create_board_project
    create_block_design systola
    set mhz [choose_clock $aim $closed $ceiling]
    if {$mhz eq ""} break
    finish_block_design $mhz
    wrap_block_design
    implement
    set setup_ns [worst_slack_ns max]
    set hold_ns [worst_slack_ns min]
    # A clock that is too fast for a cell itself shows on no path.
    set pulse_ns [get_property STATS.TPWS [get_runs impl_1]]
    set worst_ns [expr {min($setup_ns, $hold_ns, $pulse_ns)}]
    set is_met [expr {$worst_ns >= 0}]
    # The reports describe the bitstream that is kept, if there is one.
    if {$is_met || $closed == 0} write_reports
    if {$is_met} {
      puts "Timing is met at [format %g $mhz] MHz, with $setup_ns ns to spare."
      export_overlay
      set closed $mhz
      if {!$seeks_highest_clock} break
      # The router stops once timing is met, so the slack does not tell how much more there is to gain.
      set aim [expr {min(1.1 * $mhz, ($mhz + $ceiling) / 2)}]
    } elseif {$setup_ns >= 0 && $hold_ns < 0 && $closed == 0} {
      error "A hold time is missed by [expr {-$hold_ns}] ns, which no clock cures; see timing.rpt."
    } else {
      puts "Timing is missed by [expr {-$worst_ns}] ns at [format %g $mhz] MHz."
      set ceiling [just_below $mhz]
      set aim [expr {1000.0 / (1000.0 / $mhz - min($setup_ns, 0))}]
    }
    close_project
  }
  if {$closed == 0} {
    error "Timing closes at no clock down to $lowest_clock_mhz MHz; see timing.rpt."
  }
  return $closed
}

set closed [close_timing]
puts "Wrote $top.bit and $top.hwh in [pwd], for a clock of [format %g $closed] MHz."
if {!$seeks_highest_clock && [is_faster $clock_mhz $closed]} {
  puts "That is below the $clock_mhz MHz that was asked for."
}
