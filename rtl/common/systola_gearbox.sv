// Regroups a stream of grains from words of InGrains into words of OutGrains, as fast as the narrower side goes.
// One cycle of latency. ready_o is combinational.
//
// A transfer's first word may have a head and its last a tail, which are dropped or, with Pads, added as undefined
// grains. Either way the transfer must come to a whole number of output words.
module systola_gearbox #(
    parameter int InGrains = 1,
    parameter int OutGrains = 1,
    parameter int GrainBits = 8,
    parameter bit Pads = 1'b0,
    localparam int MarginGrains = Pads ? OutGrains : InGrains,  // a power of two
    localparam int MarginBits = MarginGrains > 1 ? $clog2(MarginGrains) : 1
) (
    input  logic                           clk_i,
    input  logic                           rst_i,
    input  logic                           valid_i,
    output logic                           ready_o,
    input  logic [InGrains*GrainBits-1:0]  data_i,
    input  logic [MarginBits-1:0]          head_i,
    input  logic [MarginBits-1:0]          tail_i,
    output logic                           valid_o,
    input  logic                           ready_i,
    output logic [OutGrains*GrainBits-1:0] data_o
);
  // Words shift into a window from the top, which costs no logic; the only multiplexer picks the output from it.
  localparam int Held = (2 * InGrains + OutGrains - 2) / InGrains * InGrains;
  localparam int LastPosition = Pads ? Held - 1 : Held - OutGrains;
  localparam int PositionBits = LastPosition > 0 ? $clog2(LastPosition + 1) : 1;

  typedef logic [$clog2(InGrains+3*OutGrains+1)-1:0] level_t;
  typedef logic [PositionBits-1:0] position_t;
  typedef logic [Held*GrainBits-1:0] window_t;

  window_t window_q;
  position_t position_q;  // of the oldest grain
  level_t level_q, left, head, tail, under, level_d;
  logic second_q;  // the level is two output words or more

  assign head = level_t'(head_i) & level_t'(MarginGrains - 1);
  assign tail = level_t'(tail_i) & level_t'(MarginGrains - 1);
  assign ready_o = !valid_o || (ready_i && !second_q);
  assign data_o = (OutGrains * GrainBits)'(LastPosition == 0 ? window_q : window_q >> (position_q * GrainBits));

  // A word comes in only as the last whole output word leaves, so both cases can be worked out before ready_i is known.
  assign left = valid_o ? level_q - level_t'(OutGrains) : level_q;
  assign under = Pads ? left + head : left - head;
  assign level_d = Pads ? under + level_t'(InGrains) + tail : under + level_t'(InGrains) - tail;

  always_ff @(posedge clk_i) begin
    if (valid_i && ready_o) begin
      window_q <= window_t'({data_i, window_q} >> (InGrains * GrainBits));
      position_q <= position_t'(level_t'(Held - InGrains) - under);
      level_q <= level_d;
      valid_o <= level_d >= level_t'(OutGrains);
      second_q <= level_d >= level_t'(2 * OutGrains);
    end else if (valid_o && ready_i) begin
      position_q <= position_q + position_t'(OutGrains);
      level_q <= left;
      valid_o <= second_q;
      second_q <= level_q >= level_t'(3 * OutGrains);
    end
    if (rst_i) {level_q, valid_o, second_q} <= '0;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i && valid_i && ready_o && head != '0) transfers_do_not_mix : assert (left == '0);
  end

  systola_handshake_check #(
      .Width($bits(data_o))
  ) u_check (
      .clk_i,
      .rst_i,
      .valid_i(valid_o),
      .ready_i,
      .item_i(data_o)
  );
`endif
endmodule
