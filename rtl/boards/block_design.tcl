# The processing system, the core, and an AXI DMA that streams its instructions, all on one clock. For an 8-bit core
# an MMCM makes that clock, and one of twice the frequency for its DSPs.
# IP is named without a version, so that Vivado takes the one it has. The variables come from settings.tcl.

proc add_ip {type name {settings {}}} {
  configure_cell [create_bd_cell -type ip -vlnv xilinx.com:ip:$type $name] $settings
}

# A constant, a slice or a concatenation. Newer versions of Vivado replace that IP with like inline cells.
proc add_utility {type name settings} {
  if {[llength [get_ipdefs -quiet xilinx.com:ip:xl$type:*]] > 0} {
    add_ip xl$type $name $settings
  } else {
    configure_cell [create_bd_cell -type inline_hdl -vlnv xilinx.com:inline_hdl:il$type $name] $settings
  }
}

proc configure_cell {cell settings} {
  set properties {}
  foreach {key value} $settings {
    lappend properties CONFIG.$key $value
  }
  if {[llength $properties] > 0} {
    set_property -dict $properties $cell
  }
}

proc connect_pins {driver args} {
  foreach pin $args {
    connect_bd_net [get_bd_pins $driver] [get_bd_pins $pin]
  }
}

proc connect_bus {master slave} {
  connect_bd_intf_net [get_bd_intf_pins $master] [get_bd_intf_pins $slave]
}

# For buses whose protocols or widths differ.
proc convert_bus {name clock reset master args} {
  add_ip smartconnect $name [list NUM_SI 1 NUM_MI [llength $args]]
  connect_bus $master $name/S00_AXI
  for {set i 0} {$i < [llength $args]} {incr i} {
    connect_bus $name/[format M%02d_AXI $i] [lindex $args $i]
  }
  connect_pins $clock $name/aclk
  connect_pins $reset $name/aresetn
}

# Gives the pin of a reset that ends in step with the clock.
proc add_reset {name clock source} {
  add_ip proc_sys_reset $name
  connect_pins $clock $name/slowest_sync_clk
  connect_pins $source $name/ext_reset_in
  return $name/peripheral_aresetn
}

proc map_address {space segment offset range} {
  assign_bd_address -offset $offset -range $range -target_address_space [get_bd_addr_spaces $space] \
    [get_bd_addr_segs $segment]
}

# Makes both of an 8-bit core's clocks in one MMCM, so that their edges coincide, and gives the slower one.
proc add_double_clock {source reset} {
  global family
  # The processing system's clock comes buffered. Only the first output has a fractional divider, so it is the fast one.
  set settings {PRIMITIVE MMCM PRIM_SOURCE No_buffer CLKOUT2_USED true USE_LOCKED true USE_RESET true RESET_TYPE ACTIVE_LOW}
  # On UltraScale+ the two clock trees have the same delay only if they are routed to match.
  if {$family eq "ultrascale"} {
    lappend settings CLKOUT1_MATCHED_ROUTING true CLKOUT2_MATCHED_ROUTING true
  }
  add_ip clk_wiz clocks $settings
  connect_pins $source clocks/clk_in1
  connect_pins $reset clocks/resetn
  connect_pins clocks/clk_out1 core/clock_2x
  return clocks/clk_out2
}

proc lowest_oscillator_mhz {} {
  global family
  return [dict get {zynq7000 600.0 ultrascale 800.0} $family]
}

# A frequency near this one that the MMCM can make exactly, along with its double. It multiplies in eighths.
proc double_clock_near {mhz} {
  global mmcm_input_mhz
  set divider [expr {2 * ceil([lowest_oscillator_mhz] / (2 * $mhz))}]
  return [expr {$mmcm_input_mhz * round(8 * $mhz * $divider / $mmcm_input_mhz) / (8 * $divider)}]
}

proc set_double_clock {mhz} {
  global mmcm_input_mhz
  set input_mhz [request_source_clock $mmcm_input_mhz]
  if {[is_faster $input_mhz $mmcm_input_mhz] || [is_faster $mmcm_input_mhz $input_mhz]} {
    error "The processing system makes $input_mhz MHz, where the MMCM needs $mmcm_input_mhz."
  }
  # An input of 99.999 MHz must not send the wizard after other dividers.
  set slow_mhz [expr {$mhz * $input_mhz / $mmcm_input_mhz}]
  configure_cell [get_bd_cells clocks] [list CLKOUT1_REQUESTED_OUT_FREQ [format %.3f [expr {2 * $slow_mhz}]] \
    CLKOUT2_REQUESTED_OUT_FREQ [format %.3f $slow_mhz]]
}

# The wizard only comes as near as it can to what it is asked for, and near is not enough. Gives the lowest clock of the
# core at which the MMCM's oscillator and phase detector stay within their ranges.
proc check_double_clock {mhz} {
  global mmcm_input_mhz
  foreach key {DIVCLK_DIVIDE CLKFBOUT_MULT_F CLKOUT0_DIVIDE_F CLKOUT1_DIVIDE} name {before multiplier fast slow} {
    set $name [expr {double([get_property CONFIG.MMCM_$key [get_bd_cells clocks]])}]
  }
  set made_mhz [expr {$mmcm_input_mhz * $multiplier / $before / $slow}]
  if {$slow != 2 * $fast || [is_faster $made_mhz $mhz] || [is_faster $mhz $made_mhz]} {
    error "The Clocking Wizard multiplies by $multiplier / $before and divides by $fast and $slow, which does not give\
           exactly twice and once [format %g $mhz] MHz. Ask for another --clock."
  }
  set lowest_detector_mhz 10
  return [expr {max([lowest_oscillator_mhz], $lowest_detector_mhz * $multiplier) / $slow}]
}

# The registers from which the driver reads what finish_block_design found out about the clock. They never depend on
# the MMCM: while that is not locked, an access to anything on its clocks would hang the processor.
proc add_clock_record {clock reset} {
  global has_double_clock
  add_ip axi_gpio clock_record {C_GPIO_WIDTH 32 C_ALL_INPUTS 1}
  connect_pins $clock clock_record/s_axi_aclk
  connect_pins $reset clock_record/s_axi_aresetn
  add_utility constant closed_khz {CONST_WIDTH 32}
  connect_pins closed_khz/dout clock_record/gpio_io_i
  if {!$has_double_clock} return
  configure_cell [get_bd_cells clock_record] {C_IS_DUAL 1 C_GPIO2_WIDTH 25 C_ALL_INPUTS_2 1}
  add_utility constant lowest_khz {CONST_WIDTH 24}
  add_utility concat mmcm_state {NUM_PORTS 2 IN0_WIDTH 24 IN1_WIDTH 1}
  connect_pins lowest_khz/dout mmcm_state/In0
  connect_pins clocks/locked mmcm_state/In1
  connect_pins mmcm_state/dout clock_record/gpio2_io_i
}

# Takes the processing system's pins, and gives the clock and the reset of the core.
proc add_fabric {source_clock source_reset control_port} {
  global top axi_width has_double_clock
  create_bd_cell -type module -reference $top core
  add_ip axi_dma axi_dma_0 [list c_include_sg 0 c_sg_include_stscntrl_strm 0 c_include_s2mm 0 c_sg_length_width 26 \
    c_m_axi_mm2s_data_width $axi_width c_m_axis_mm2s_tdata_width $axi_width c_mm2s_burst_size 256]
  connect_bus axi_dma_0/M_AXIS_MM2S core/instruction

  set control_reset [add_reset reset $source_clock $source_reset]
  lassign [list $source_clock $control_reset axi_dma_0/S_AXI_LITE] clock reset dma_registers
  if {$has_double_clock} {
    set clock [add_double_clock $source_clock $source_reset]
    set reset [add_reset core_reset $clock $source_reset]
    connect_pins clocks/locked core_reset/dcm_locked
    add_ip axi_clock_converter to_dma {PROTOCOL AXI4LITE ACLK_ASYNC 1}
    connect_pins $source_clock to_dma/s_axi_aclk
    connect_pins $control_reset to_dma/s_axi_aresetn
    connect_pins $clock to_dma/m_axi_aclk
    connect_pins $reset to_dma/m_axi_aresetn
    connect_bus to_dma/M_AXI $dma_registers
    set dma_registers to_dma/S_AXI
  }
  connect_pins $clock core/clock axi_dma_0/s_axi_lite_aclk axi_dma_0/m_axi_mm2s_aclk
  connect_pins $reset core/reset axi_dma_0/axi_resetn

  add_clock_record $source_clock $control_reset
  convert_bus control $source_clock $control_reset $control_port $dma_registers clock_record/S_AXI
  return [list $clock $reset]
}

# Linux sets the fan's speed with the third wave of timer 0, which reaches the fan only through the fabric.
proc add_fan {} {
  configure_cell [get_bd_cells ps] \
    {PSU__TTC0__PERIPHERAL__ENABLE 1 PSU__TTC0__WAVEOUT__ENABLE 1 PSU__TTC0__WAVEOUT__IO EMIO}
  add_utility slice fan {DIN_WIDTH 3 DIN_FROM 2 DIN_TO 2}
  connect_pins ps/emio_ttc0_wave_o fan/Din
  connect_bd_net [get_bd_pins fan/Dout] [create_bd_port -dir O fan_en_b]
}

# Each master, its address space and its port. The first two of the core's never share a port of the DDR controller: on
# UltraScale+ only HP1 and HP2 do, and a Zynq-7000 has one for HP0 and HP1 and one for HP2 and HP3. If the core takes
# all four, the instructions come through HPC0.
proc masters {} {
  global dram_ports
  set masters [list axi_dma_0/M_AXI_MM2S axi_dma_0/Data_MM2S [expr {$dram_ports < 4 ? "HP1" : "HPC0"}]]
  for {set i 0} {$i < $dram_ports} {incr i} {
    lappend masters core/m_axi_dram$i core/m_axi_dram$i [lindex {HP0 HP3 HP2 HP1} $i]
  }
  return $masters
}

# What the settings and the address segments of an UltraScale+ call a port.
proc port_number {port} {
  return [dict get {HPC0 0 HP0 2 HP1 3 HP2 4 HP3 5} $port]
}

proc build_zynq7000 {} {
  global ddr_range
  add_ip processing_system7 ps
  apply_bd_automation -rule xilinx.com:bd_rule:processing_system7 \
    -config {make_external "FIXED_IO, DDR" apply_board_preset "1" Master "Disable" Slave "Disable"} [get_bd_cells ps]
  set settings [list PCW_EN_CLK0_PORT 1 PCW_EN_RST0_PORT 1 PCW_USE_M_AXI_GP0 1]
  foreach {master space port} [masters] {
    lappend settings PCW_USE_S_AXI_$port 1 PCW_S_AXI_${port}_DATA_WIDTH 64
  }
  configure_cell [get_bd_cells ps] $settings

  lassign [add_fabric ps/FCLK_CLK0 ps/FCLK_RESET0_N ps/M_AXI_GP0] clock reset
  connect_pins ps/FCLK_CLK0 ps/M_AXI_GP0_ACLK
  foreach {master space port} [masters] {
    # The HP ports speak AXI3, whose bursts are shorter.
    convert_bus to_[string tolower $port] $clock $reset $master ps/S_AXI_$port
    connect_pins $clock ps/S_AXI_${port}_ACLK
    map_address $space ps/S_AXI_$port/${port}_DDR_LOWOCM 0x00000000 $ddr_range
  }
}

proc build_ultrascale {} {
  global axi_width ddr_range
  add_ip zynq_ultra_ps_e ps
  apply_bd_automation -rule xilinx.com:bd_rule:zynq_ultra_ps_e -config {apply_board_preset "1"} [get_bd_cells ps]
  # The Ultra96's preset fixes the dividers by hand, and a requested frequency is then ignored. PYNQ applies the .hwh's
  # dividers to the PLL that was chosen at boot, whichever they were meant for, and supports only the IOPLL.
  configure_cell [get_bd_cells ps] {PSU__OVERRIDE__BASIC_CLOCK 0 PSU__CRL_APB__PL0_REF_CTRL__SRCSEL IOPLL}
  # Presets turn on ports that would be left without a clock.
  set settings [list PSU__FPGA_PL0_ENABLE 1 PSU__USE__IRQ0 0 \
    PSU__USE__M_AXI_GP0 1 PSU__USE__M_AXI_GP1 0 PSU__USE__M_AXI_GP2 0]
  foreach {master space port} [masters] {
    set number [port_number $port]
    lappend settings PSU__USE__S_AXI_GP$number 1 PSU__SAXIGP${number}__DATA_WIDTH $axi_width
  }
  configure_cell [get_bd_cells ps] $settings

  lassign [add_fabric ps/pl_clk0 ps/pl_resetn0 ps/M_AXI_HPM0_FPD] clock
  connect_pins ps/pl_clk0 ps/maxihpm0_fpd_aclk
  foreach {master space port} [masters] {
    connect_bus $master ps/S_AXI_${port}_FPD
    connect_pins $clock ps/saxi[string tolower $port]_fpd_aclk
    map_address $space ps/SAXIGP[port_number $port]/${port}_DDR_LOW 0x00000000 $ddr_range
  }
}

proc create_block_design {name} {
  global family dma_address clock_record_address has_fan
  create_bd_design $name
  build_$family
  if {$has_fan} add_fan
  map_address ps/Data axi_dma_0/S_AXI_LITE/Reg $dma_address 0x00001000
  map_address ps/Data clock_record/S_AXI/Reg $clock_record_address 0x00001000
}

# Gives the frequency that the processing system makes when it is asked for this one.
proc request_source_clock {mhz} {
  global family
  lassign [dict get {
    zynq7000 {PCW_FPGA0_PERIPHERAL_FREQMHZ PCW_ACT_FPGA0_PERIPHERAL_FREQMHZ}
    ultrascale {PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ PSU__CRL_APB__PL0_REF_CTRL__ACT_FREQMHZ}
  } $family] requested actual
  configure_cell [get_bd_cells ps] [list $requested [format %g $mhz]]
  return [get_property CONFIG.$actual [get_bd_cells ps]]
}

# Gives the frequency that the core gets when this one is asked for.
proc request_clock {mhz} {
  global has_double_clock
  return [expr {$has_double_clock ? [double_clock_near $mhz] : [request_source_clock $mhz]}]
}

proc finish_block_design {mhz} {
  global clock_record_mark has_double_clock
  if {$has_double_clock} {
    set_double_clock $mhz
  }
  configure_cell [get_bd_cells closed_khz] [list CONST_VAL [expr {$clock_record_mark + round(1000 * $mhz)}]]
  validate_bd_design
  # The wizard learns its input frequency, and so chooses its dividers, only in the validation.
  if {$has_double_clock} {
    configure_cell [get_bd_cells lowest_khz] [list CONST_VAL [expr {round(1000 * [check_double_clock $mhz])}]]
    validate_bd_design
  }
  save_bd_design
}
