// The registers that Configure sets, and the program counter and timeout that go with them.
module systola_settings
  import systola_config_pkg::*;
  import systola_core_pkg::*;
(
    input  logic                  clk_i,
    input  logic                  rst_i,
    input  logic                  dispatched_i,
    input  logic                  stalled_i,
    input  logic                  configures_i,
    input  logic           [ 3:0] target_i,
    input  logic           [27:0] value_i,
    output dram_settings_t [ 1:0] dram_o,
    output logic           [27:0] sample_interval_o,
    output logic           [31:0] program_counter_o,
    output logic                  timed_out_o,
    output logic                  at_tracepoint_o
);
  logic [27:0] timeout_q, stalled_q;
  logic [31:0] tracepoint_q;

  assign at_tracepoint_o = program_counter_o == tracepoint_q;

  always_ff @(posedge clk_i) begin
    if (dispatched_i) program_counter_o <= program_counter_o + 1'b1;
    stalled_q   <= stalled_i && !dispatched_i ? stalled_q + 1'b1 : '0;
    timed_out_o <= stalled_i && !dispatched_i && (timed_out_o || stalled_q == timeout_q);
    if (configures_i) begin
      case (target_i)
        RegisterDram0Offset: dram_o[0].page <= value_i[15:0];
        RegisterDram0Cache: dram_o[0].cache <= value_i[3:0];
        RegisterDram1Offset: dram_o[1].page <= value_i[15:0];
        RegisterDram1Cache: dram_o[1].cache <= value_i[3:0];
        RegisterTimeout: timeout_q <= value_i;
        RegisterTracepoint: tracepoint_q <= 32'(value_i);
        RegisterProgramCounter: program_counter_o <= 32'(value_i);
        RegisterSampleInterval: sample_interval_o <= value_i;
        default: ;
      endcase
    end
    if (rst_i) begin
      {dram_o, sample_interval_o, program_counter_o, stalled_q, timed_out_o} <= '0;
      timeout_q <= 28'(DecoderTimeout);
      tracepoint_q <= '1;
    end
  end
endmodule
