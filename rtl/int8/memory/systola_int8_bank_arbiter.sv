// Gives each bank to the first of the requests that name it. The low bits of an address are its bank. Combinational.
module systola_int8_bank_arbiter
  import systola_config_pkg::*;
  import systola_int8_control_pkg::*;
#(
    parameter int Users = 5
) (
    input  local_request_t [Users-1:0] requests_i,
    output logic [Users-1:0]           granted_o,
    output logic [LocalBanks-1:0]      used_o,
    output row_t [LocalBanks-1:0]      rows_o
);
  always_comb begin
    for (int user = 0; user < Users; user++) begin
      granted_o[user] = requests_i[user].valid;
      for (int other = 0; other < user; other++) begin
        granted_o[user] &= !requests_i[other].valid
            || bank_t'(requests_i[other].address) != bank_t'(requests_i[user].address);
      end
    end
  end

  always_comb begin
    for (int bank = 0; bank < LocalBanks; bank++) begin
      used_o[bank] = 1'b0;
      rows_o[bank] = requests_i[Users-1].address[LocalBits-1:BankBits];
      for (int user = Users - 1; user >= 0; user--) begin
        if (requests_i[user].valid && bank_t'(requests_i[user].address) == bank_t'(bank)) begin
          used_o[bank] = 1'b1;
          rows_o[bank] = requests_i[user].address[LocalBits-1:BankBits];
        end
      end
    end
  end
endmodule
