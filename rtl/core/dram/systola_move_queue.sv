// The front of a DRAM reader or writer: its queue, and the address channel that turns each move into bursts.
// A move starts, and move_o shows it, when the channel is free and the unit has room to follow its data.
module systola_move_queue
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
#(
    parameter unit_e Unit = UnitDram0Read
) (
    input  logic          clk_i,
    input  logic          rst_i,
    input  unit_control_t control_i,
    input  move_command_t command_i,
    input  logic          retired_i,
    output unit_status_t  status_o,
    input  logic [15:0]   page_i,
    input  logic          move_room_i,
    output move_command_t move_o,
    input  logic          burst_room_i,
    output logic          burst_push_o,
    output burst_t        burst_o,
    output logic          axi_valid_o,
    input  logic          axi_ready_i,
    output axi_address_t  axi_o
);
  logic offered, channel_ready;

  systola_queue #(
      .Width($bits(move_command_t)),
      .Depth(queue_depth(Unit)),
      .Direct(1'b1)
  ) u_queue (
      .clk_i,
      .rst_i,
      .control_i,
      .command_i,
      .retired_i,
      .status_o,
      .valid_o(offered),
      .ready_i(channel_ready && move_room_i),
      .command_o(move_o)
  );

  systola_address_channel u_addresses (
      .clk_i,
      .rst_i,
      .page_i,
      .valid_i(offered && move_room_i),
      .ready_o(channel_ready),
      .address_i(move_o.dram_address),
      .stride_i(move_o.dram_stride),
      .size_i(move_o.run.size),
      .burst_room_i,
      .burst_push_o,
      .burst_o,
      .axi_valid_o,
      .axi_ready_i,
      .axi_o
  );
endmodule
