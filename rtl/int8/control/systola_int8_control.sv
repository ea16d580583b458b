// The front of the core: from the instruction stream to the moment at which each unit may start each instruction.
module systola_int8_control
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_int8_control_pkg::*;
(
    input  logic                 clk_i,
    input  logic                 rst_i,
    input  logic                 instruction_valid_i,
    output logic                 instruction_ready_o,
    input  logic [AxiBits-1:0]   instruction_data_i,
    output logic [Units-1:0]     valid_o,
    input  logic [Units-1:0]     ready_i,
    output instruction_t         instruction_o[Units],
    input  logic [Units-1:0]     retired_i,
    output dram_settings_t [1:0] dram_o,
    input  logic                 dram_error_i,
    // For systola_int8_monitor.
    input  logic                 array_busy_i,
    input  handshake_t           array_port_i,
    input  handshake_t           mover_ports_i,
    output logic                 status_valid_o,
    input  logic                 status_ready_i,
    output instruction_t         status_data_o,
    output logic                 sample_valid_o,
    input  logic                 sample_ready_i,
    output logic [63:0]          sample_data_o,
    output logic                 sample_last_o,
    output logic [31:0]          trace_o
);
  instruction_t fetched, decoded;
  logic fetched_valid, decoder_ready, decoded_valid, queues_ready, idle, occupied, dispatched, queued, configures;
  logic [Units-1:0] unit;
  queue_status_t [Units-1:0] units;
  setting_t setting;
  progress_t progress;
  halt_e halt;

  systola_fetch u_fetch (
      .clk_i,
      .rst_i,
      .valid_i(instruction_valid_i),
      .ready_o(instruction_ready_o),
      .data_i(instruction_data_i),
      .valid_o(fetched_valid),
      .ready_i(decoder_ready),
      .bits_o(fetched)
  );

  systola_int8_decoder u_decoder (
      .clk_i,
      .rst_i,
      .valid_i(fetched_valid),
      .ready_o(decoder_ready),
      .instruction_i(fetched),
      .valid_o(decoded_valid),
      .ready_i(queues_ready),
      .unit_o(unit),
      .instruction_o(decoded),
      .idle_i(idle),
      .dram_error_i,
      .halt_o(halt),
      .occupied_o(occupied),
      .dispatched_o(dispatched),
      .queued_o(queued),
      .configures_o(configures),
      .setting_o(setting)
  );

  // After an illegal instruction the earlier ones finish. After a bus error no more pass their waits, since they might
  // use the bad data.
  systola_int8_waits u_waits (
      .clk_i,
      .rst_i,
      .valid_i(decoded_valid),
      .ready_o(queues_ready),
      .unit_i(unit),
      .instruction_i(decoded),
      .stopped_i(dram_error_i),
      .idle_o(idle),
      .valid_o,
      .ready_i,
      .instruction_o,
      .retired_i,
      .status_o(units)
  );

  systola_settings u_settings (
      .clk_i,
      .rst_i,
      .dispatched_i(dispatched),
      .stalled_i(occupied),
      .configures_i(configures),
      .setting_i(setting),
      .dram_o,
      .progress_o(progress)
  );

  systola_int8_monitor u_monitor (
      .clk_i,
      .rst_i,
      .decoder_i({decoder_ready, fetched_valid}),
      .instruction_i(fetched),
      .dispatched_i(dispatched),
      .queued_i(queued),
      .units_i(units),
      .array_busy_i,
      .array_port_i,
      .mover_ports_i,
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
