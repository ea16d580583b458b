// Gives one port of each local bank to the first requester that asks for it. free_o is combinational, and does not
// depend on the requester's own valid; the banks' side follows a cycle later.
module systola_bank_arbiter
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
#(
    parameter int Requesters = 2
) (
    input  logic                              clk_i,
    input  logic                              rst_i,  // only for the assertions
    input  local_request_t [Requesters-1:0]   requests_i,
    output logic [Requesters-1:0]             free_o,
    output local_request_t                    bank_o[LocalBanks],
    output logic [index_bits(Requesters)-1:0] winner_o[LocalBanks]
);
  always_comb begin
    free_o = '1;
    for (int r = 1; r < Requesters; r++) begin
      for (int earlier = 0; earlier < r; earlier++) begin
        if (requests_i[earlier].valid && local_bank(requests_i[earlier].address) == local_bank(requests_i[r].address))
          free_o[r] = 1'b0;
      end
    end
  end

  for (genvar b = 0; b < LocalBanks; b++) begin : g_bank
    logic [Requesters-1:0] asks;
    logic [index_bits(Requesters)-1:0] winner;

    always_comb begin
      winner = $bits(winner)'(Requesters - 1);
      for (int r = Requesters - 1; r >= 0; r--) begin
        asks[r] = requests_i[r].valid && local_bank(requests_i[r].address) == local_bank_t'(b);
        if (asks[r]) winner = $bits(winner)'(r);
      end
    end

    always_ff @(posedge clk_i) begin
      bank_o[b].valid <= asks != '0;
      for (int r = 0; r < Requesters; r++) if (int'(winner) == r) bank_o[b].address <= requests_i[r].address;
      winner_o[b] <= winner;
    end
  end

`ifndef SYNTHESIS
  for (genvar r = 0; r < Requesters; r++) begin : g_check
    logic granted_q;
    local_address_t address_q;

    always_ff @(posedge clk_i) begin
      if (!rst_i && requests_i[r].valid) stays_in_memory : assert (int'(requests_i[r].address) < LocalDepth);
      if (!rst_i && granted_q) begin
        grant_reaches_its_bank :
        assert (bank_o[local_bank(address_q)] == {1'b1, address_q} && int'(winner_o[local_bank(address_q)]) == r);
      end
      {granted_q, address_q} <= {requests_i[r].valid && free_o[r] && !rst_i, requests_i[r].address};
    end
  end
`endif
endmodule
