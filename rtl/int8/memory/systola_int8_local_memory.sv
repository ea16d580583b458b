// Local memory: interleaved banks, each with one read and one write port. Grants are combinational.
//
// A read that is granted in cycle t has its data in t + LocalReadCycles, and sees every write made before t.
//
// The even banks share one bus for writing and the odd banks another, which takes a quarter of the multiplexers that a
// bus for each bank would. The drain is never refused, and the reader has a port on each bus, so one is always free.
module systola_int8_local_memory
  import systola_config_pkg::*;
  import systola_int8_control_pkg::*;
#(
    parameter int Readers = 5
) (
    input  logic                         clk_i,
    input  local_request_t [Readers-1:0] reads_i,               // by falling priority
    output logic [Readers-1:0]           read_granted_o,
    output vector_t                      read_data_o[Readers],
    input  local_request_t               drain_write_i,
    input  vector_t                      drain_data_i,
    input  local_request_t [1:0]         load_writes_i,         // to an even address, and to an odd one
    output logic [1:0]                   load_granted_o,
    input  vector_t                      load_data_i[2]
);
  if (LocalReadCycles != 4) begin : g_bad_latency
    $error("Local memory is built for reads of four cycles.");
  end

  logic [LocalBanks-1:0] used, addressed_q, fetched_q;
  row_t [LocalBanks-1:0] rows, rows_q;
  vector_t bank_data[LocalBanks];

  systola_int8_bank_arbiter #(
      .Users(Readers)
  ) u_arbiter (
      .requests_i(reads_i),
      .granted_o(read_granted_o),
      .used_o(used),
      .rows_o(rows)
  );

  always_ff @(posedge clk_i) {fetched_q, addressed_q, rows_q} <= {addressed_q, used, rows};

  for (genvar parity = 0; parity < 2; parity++) begin : g_bus
    local_request_t write_q;
    vector_t data_q;
    logic drains;

    assign drains = drain_write_i.valid && drain_write_i.address[0] == 1'(parity);
    assign load_granted_o[parity] = load_writes_i[parity].valid && !drains;

    always_ff @(posedge clk_i) begin
      write_q <= drains ? drain_write_i : load_writes_i[parity];
      if (drains || load_writes_i[parity].valid) data_q <= drains ? drain_data_i : load_data_i[parity];
    end

    for (genvar bank = parity; bank < LocalBanks; bank += 2) begin : g_bank
      vector_t fetched, held_q;

      systola_ram #(
          .Width($bits(vector_t)),
          .Depth(LocalDepth / LocalBanks),
          .Ultra(UltraRam)
      ) u_ram (
          .clk_i,
          .write_i(write_q.valid && bank_t'(write_q.address) == bank_t'(bank)),
          .write_address_i(write_q.address[LocalBits-1:BankBits]),
          .data_i(data_q),
          .read_i(addressed_q[bank]),
          .read_address_i(rows_q[bank]),
          .data_o(fetched)
      );

      // The RAM's own output register.
      always_ff @(posedge clk_i) if (fetched_q[bank]) held_q <= fetched;
      assign bank_data[bank] = held_q;
    end
  end

  for (genvar reader = 0; reader < Readers; reader++) begin : g_reader
    logic arrives;
    bank_t bank;
    vector_t data_q;

    systola_delay #(
        .Width(1 + BankBits),
        .Cycles(LocalReadCycles - 1)
    ) u_bank (
        .clk_i,
        .data_i({read_granted_o[reader], bank_t'(reads_i[reader].address)}),
        .data_o({arrives, bank})
    );

    always_ff @(posedge clk_i) if (arrives) data_q <= bank_data[bank];
    assign read_data_o[reader] = data_q;
  end
endmodule
