#pragma once

#include "linux/warden/broker.hpp"

/// The supervisor's answers to what only a live sandbox is asked, other than about its commands.
namespace cordon::sandbox {

void answer(message::ReplaceRules& question, Broker& broker);
void answer(message::OpenTerminal& question, Broker& broker);
void answer(message::ListProcesses& question, Broker& broker);
void answer(message::OpenNamespaces& question, Broker& broker);
void answer(message::SignalProcesses& question, Broker& broker);
void answer(message::AdmitClient& question, Broker& broker);
void answer(message::ServesSocket& question, Broker& broker);

} // namespace cordon::sandbox
