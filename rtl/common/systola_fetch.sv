// Cuts the byte stream into instructions, one a cycle if the stream is wide enough. No output depends on an input
// within a cycle.
module systola_fetch
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
(
    input  logic                          clk_i,
    input  logic                          rst_i,
    input  logic                          valid_i,
    output logic                          ready_o,
    input  logic [AxiBits-1:0]            data_i,
    output logic                          valid_o,
    input  logic                          ready_i,
    output logic [8*InstructionBytes-1:0] bits_o
);
  localparam int CommonBytes = smaller(BeatBytes, InstructionBytes & -InstructionBytes);

  logic valid, room;
  logic [8*InstructionBytes-1:0] bits;

  systola_gearbox #(
      .InGrains(BeatBytes / CommonBytes),
      .OutGrains(InstructionBytes / CommonBytes),
      .GrainBits(8 * CommonBytes)
  ) u_gearbox (
      .clk_i,
      .rst_i,
      .valid_i,
      .ready_o,
      .data_i,
      .head_i('0),
      .tail_i('0),
      .valid_o(valid),
      .ready_i(room),
      .data_o(bits)
  );

  systola_fifo #(
      .Width(8 * InstructionBytes),
      .Depth(16)
  ) u_instructions (
      .clk_i,
      .rst_i,
      .room_o(room),
      .push_i(valid && room),
      .item_i(bits),
      .valid_o,
      .ready_i,
      .item_o(bits_o)
  );

`ifndef SYNTHESIS
  systola_handshake_check #(
      .Width($bits(data_i))
  ) u_stream_check (
      .clk_i,
      .rst_i,
      .valid_i,
      .ready_i(ready_o),
      .item_i(data_i)
  );
`endif
endmodule
