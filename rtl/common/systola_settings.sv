// The registers that Configure sets, and the program counter and timeout that go with them.
module systola_settings
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
(
    input  logic                 clk_i,
    input  logic                 rst_i,
    input  logic                 dispatched_i,
    input  logic                 stalled_i,
    input  logic                 configures_i,
    input  setting_t             setting_i,
    output dram_settings_t [1:0] dram_o,
    output progress_t            progress_o
);
  logic [27:0] timeout_q, stalled_q, sample_interval_q;
  logic [31:0] program_counter_q, tracepoint_q;
  logic timed_out_q;

  assign progress_o = '{
          timed_out: timed_out_q,
          at_tracepoint: program_counter_q == tracepoint_q,
          sample_interval: sample_interval_q,
          program_counter: program_counter_q
      };

  always_ff @(posedge clk_i) begin
    if (dispatched_i) program_counter_q <= program_counter_q + 1'b1;
    stalled_q   <= stalled_i && !dispatched_i ? stalled_q + 1'b1 : '0;
    timed_out_q <= stalled_i && !dispatched_i && (timed_out_q || stalled_q == timeout_q);
    if (configures_i) begin
      case (setting_i.target)
        RegisterDram0Offset: dram_o[0].page <= setting_i.value[15:0];
        RegisterDram0Cache: dram_o[0].cache <= setting_i.value[3:0];
        RegisterDram1Offset: dram_o[1].page <= setting_i.value[15:0];
        RegisterDram1Cache: dram_o[1].cache <= setting_i.value[3:0];
        RegisterTimeout: timeout_q <= setting_i.value;
        RegisterTracepoint: tracepoint_q <= 32'(setting_i.value);
        RegisterProgramCounter: program_counter_q <= 32'(setting_i.value);
        RegisterSampleInterval: sample_interval_q <= setting_i.value;
        default: ;
      endcase
    end
    if (rst_i) begin
      {dram_o, sample_interval_q, program_counter_q, stalled_q, timed_out_q} <= '0;
      timeout_q <= 28'(DecoderTimeout);
      tracepoint_q <= '1;
    end
  end
endmodule
