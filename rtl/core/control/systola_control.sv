// The front of the core: from the instruction stream to the units' commands and the moments at which each may start.
module systola_control
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
(
    input  logic                          clk_i,
    input  logic                          rst_i,
    input  logic                          instruction_valid_i,
    output logic                          instruction_ready_o,
    input  logic [AxiBits-1:0]            instruction_data_i,
    output unit_control_t [Units-1:0]     controls_o,
    output commands_t                     commands_o,
    output dram_settings_t [1:0]          dram_o,
    input  unit_status_t [Units-1:0]      units_i,
    input  logic                          vector_issued_i,
    input  logic [1:0]                    dram_error_i,
    // For systola_monitor.
    input  activity_t                     activity_i,
    output logic                          status_valid_o,
    input  logic                          status_ready_i,
    output logic [8*InstructionBytes-1:0] status_data_o,
    output logic                          sample_valid_o,
    input  logic                          sample_ready_i,
    output logic [63:0]                   sample_data_o,
    output logic                          sample_last_o,
    output logic [31:0]                   trace_o
);
  logic [8*InstructionBytes-1:0] bits;
  logic fetched, decoder_ready, decoded_valid, dispatch_ready, dispatched, configures, idle, hold, stopped_q;
  logic [Units-1:0] room, retired, released, array_waits_for;
  decoded_t decoded;
  footprint_t footprint;
  setting_t setting;
  progress_t progress;
  halt_e halt;

  // After an illegal instruction the earlier ones finish. After a bus error nothing more starts, since it might use
  // the bad data.
  always_ff @(posedge clk_i) stopped_q <= dram_error_i != '0;

  for (genvar u = 0; u < Units; u++) begin : g_unit
    assign room[u] = units_i[u].room;
    assign retired[u] = units_i[u].retired;
    assign controls_o[u] = '{push: footprint.unit[u], released: released[u], stopped: stopped_q};
  end

  systola_fetch u_fetch (
      .clk_i,
      .rst_i,
      .valid_i(instruction_valid_i),
      .ready_o(instruction_ready_o),
      .data_i(instruction_data_i),
      .valid_o(fetched),
      .ready_i(decoder_ready),
      .bits_o(bits)
  );

  systola_decoder u_decoder (
      .clk_i,
      .rst_i,
      .valid_i(fetched),
      .ready_o(decoder_ready),
      .bits_i(bits),
      .valid_o(decoded_valid),
      .ready_i(dispatch_ready),
      .decoded_o(decoded)
  );

  systola_dispatch u_dispatch (
      .clk_i,
      .rst_i,
      .valid_i(decoded_valid),
      .ready_o(dispatch_ready),
      .decoded_i(decoded),
      .room_i(room),
      .idle_i(idle),
      .hold_i(hold),
      .dram_error_i,
      .halt_o(halt),
      .dispatched_o(dispatched),
      .footprint_o(footprint),
      .commands_o,
      .configures_o(configures),
      .setting_o(setting)
  );

  systola_scoreboard u_scoreboard (
      .clk_i,
      .rst_i,
      .footprint_i(footprint),
      .retired_i(retired),
      .vector_issued_i,
      .released_o(released),
      .array_waits_for_o(array_waits_for),
      .idle_o(idle),
      .hold_o(hold)
  );

  systola_settings u_settings (
      .clk_i,
      .rst_i,
      .dispatched_i(dispatched),
      .stalled_i(decoded_valid),
      .configures_i(configures),
      .setting_i(setting),
      .dram_o,
      .progress_o(progress)
  );

  systola_monitor u_monitor (
      .clk_i,
      .rst_i,
      .fetched_i(fetched),
      .decoder_ready_i(decoder_ready),
      .bits_i(bits),
      .dispatched_i(dispatched),
      .dispatched_to_i(footprint.unit),
      .units_i,
      .activity_i,
      .array_waits_for_i(array_waits_for),
      .halt_i(halt),
      .progress_i(progress),
      .status_valid_o,
      .status_ready_i,
      .status_data_o,
      .sample_valid_o,
      .sample_ready_i,
      .sample_data_o,
      .sample_last_o,
      .trace_o
  );
endmodule
