# The processing system, the core, and an AXI DMA that streams its instructions, all on one clock.
# IP is named without a version, so that Vivado takes the one it has. The variables come from settings.tcl.

proc add_ip {type name {settings {}}} {
  configure_cell [create_bd_cell -type ip -vlnv xilinx.com:ip:$type $name] $settings
}

# A constant or a slice. Newer versions of Vivado replace that IP with inline cells of the same pins and settings.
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
proc convert_bus {name clock master args} {
  add_ip smartconnect $name [list NUM_SI 1 NUM_MI [llength $args]]
  connect_bus $master $name/S00_AXI
  for {set i 0} {$i < [llength $args]} {incr i} {
    connect_bus $name/[format M%02d_AXI $i] [lindex $args $i]
  }
  connect_pins $clock $name/aclk
  connect_pins reset/peripheral_aresetn $name/aresetn
}

proc map_address {space segment offset range} {
  assign_bd_address -offset $offset -range $range -target_address_space [get_bd_addr_spaces $space] \
    [get_bd_addr_segs $segment]
}

proc add_fabric {clock reset control_port} {
  global top axi_width
  create_bd_cell -type module -reference $top core
  add_ip proc_sys_reset reset
  add_ip axi_dma axi_dma_0 [list c_include_sg 0 c_sg_include_stscntrl_strm 0 c_include_s2mm 0 c_sg_length_width 26 \
    c_m_axi_mm2s_data_width $axi_width c_m_axis_mm2s_tdata_width $axi_width c_mm2s_burst_size 256]
  connect_bus axi_dma_0/M_AXIS_MM2S core/instruction
  connect_pins $clock reset/slowest_sync_clk core/clock axi_dma_0/s_axi_lite_aclk axi_dma_0/m_axi_mm2s_aclk
  connect_pins $reset reset/ext_reset_in
  connect_pins reset/peripheral_aresetn core/reset axi_dma_0/axi_resetn

  # A register that finish_block_design fills, from which the driver reads the clock at which timing closed.
  add_ip axi_gpio clock_record {C_GPIO_WIDTH 32 C_ALL_INPUTS 1}
  connect_pins $clock clock_record/s_axi_aclk
  connect_pins reset/peripheral_aresetn clock_record/s_axi_aresetn
  convert_bus control $clock $control_port axi_dma_0/S_AXI_LITE clock_record/S_AXI
}

# Linux sets the fan's speed with the third wave of timer 0, which reaches the fan only through the fabric.
proc add_fan {} {
  configure_cell [get_bd_cells ps] \
    {PSU__TTC0__PERIPHERAL__ENABLE 1 PSU__TTC0__WAVEOUT__ENABLE 1 PSU__TTC0__WAVEOUT__IO EMIO}
  add_utility slice fan {DIN_WIDTH 3 DIN_FROM 2 DIN_TO 2}
  connect_pins ps/emio_ttc0_wave_o fan/Din
  connect_bd_net [get_bd_pins fan/Dout] [create_bd_port -dir O fan_en_b]
}

# Each master, its address space and its HP port. On UltraScale+, HP1 and HP2 share a port of the DDR controller, so
# these three have one each. A Zynq-7000 has two, one for HP0 and HP1 and one for HP2 and HP3, which parts the banks.
proc masters {} {
  return {
    core/m_axi_dram0 core/m_axi_dram0 0
    axi_dma_0/M_AXI_MM2S axi_dma_0/Data_MM2S 1
    core/m_axi_dram1 core/m_axi_dram1 3
  }
}

proc build_zynq7000 {} {
  global ddr_range
  add_ip processing_system7 ps
  apply_bd_automation -rule xilinx.com:bd_rule:processing_system7 \
    -config {make_external "FIXED_IO, DDR" apply_board_preset "1" Master "Disable" Slave "Disable"} [get_bd_cells ps]
  set settings [list PCW_EN_CLK0_PORT 1 PCW_EN_RST0_PORT 1 PCW_USE_M_AXI_GP0 1]
  foreach {master space port} [masters] {
    lappend settings PCW_USE_S_AXI_HP$port 1 PCW_S_AXI_HP${port}_DATA_WIDTH 64
  }
  configure_cell [get_bd_cells ps] $settings

  add_fabric ps/FCLK_CLK0 ps/FCLK_RESET0_N ps/M_AXI_GP0
  connect_pins ps/FCLK_CLK0 ps/M_AXI_GP0_ACLK
  foreach {master space port} [masters] {
    # The HP ports speak AXI3, whose bursts are shorter.
    convert_bus to_hp$port ps/FCLK_CLK0 $master ps/S_AXI_HP$port
    connect_pins ps/FCLK_CLK0 ps/S_AXI_HP${port}_ACLK
    map_address $space ps/S_AXI_HP$port/HP${port}_DDR_LOWOCM 0x00000000 $ddr_range
  }
}

proc build_ultrascale {} {
  global axi_width ddr_range
  add_ip zynq_ultra_ps_e ps
  apply_bd_automation -rule xilinx.com:bd_rule:zynq_ultra_ps_e -config {apply_board_preset "1"} [get_bd_cells ps]
  # The Ultra96's preset fixes the dividers by hand, and a requested frequency is then ignored. PYNQ applies the .hwh's
  # dividers to the IOPLL, whichever PLL they were meant for.
  configure_cell [get_bd_cells ps] {PSU__OVERRIDE__BASIC_CLOCK 0 PSU__CRL_APB__PL0_REF_CTRL__SRCSEL IOPLL}
  # Presets turn on ports that would be left without a clock. HP port k is called GP k + 2 in the settings.
  set settings [list PSU__FPGA_PL0_ENABLE 1 PSU__USE__IRQ0 0 \
    PSU__USE__M_AXI_GP0 1 PSU__USE__M_AXI_GP1 0 PSU__USE__M_AXI_GP2 0]
  foreach {master space port} [masters] {
    set number [expr {$port + 2}]
    lappend settings PSU__USE__S_AXI_GP$number 1 PSU__SAXIGP${number}__DATA_WIDTH $axi_width
  }
  configure_cell [get_bd_cells ps] $settings

  add_fabric ps/pl_clk0 ps/pl_resetn0 ps/M_AXI_HPM0_FPD
  connect_pins ps/pl_clk0 ps/maxihpm0_fpd_aclk
  foreach {master space port} [masters] {
    connect_bus $master ps/S_AXI_HP${port}_FPD
    connect_pins ps/pl_clk0 ps/saxihp${port}_fpd_aclk
    map_address $space ps/SAXIGP[expr {$port + 2}]/HP${port}_DDR_LOW 0x00000000 $ddr_range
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
proc request_clock {mhz} {
  global family
  lassign [dict get {
    zynq7000 {PCW_FPGA0_PERIPHERAL_FREQMHZ PCW_ACT_FPGA0_PERIPHERAL_FREQMHZ}
    ultrascale {PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ PSU__CRL_APB__PL0_REF_CTRL__ACT_FREQMHZ}
  } $family] requested actual
  configure_cell [get_bd_cells ps] [list $requested [format %g $mhz]]
  return [get_property CONFIG.$actual [get_bd_cells ps]]
}

proc finish_block_design {mhz} {
  global clock_record_mark
  add_utility constant closed_khz [list CONST_WIDTH 32 CONST_VAL [expr {$clock_record_mark + round(1000 * $mhz)}]]
  connect_pins closed_khz/dout clock_record/gpio_io_i
  validate_bd_design
  save_bd_design
}
